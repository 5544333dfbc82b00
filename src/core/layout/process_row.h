/* The recording's row for one program image: what a process runs between two execs.
 *
 * Whoever calls exec writes a row for the image to come. That image's agent takes the row back when it starts, so a
 * row still "expected" is of an image that was not observed. An observed image gets a row with its first thread.
 * Signal-safe. */
#pragma once

#include "core/layout/recording.h"

enum {
    ROW_MESSAGE_SIZE = 256
};

enum process_state {
    PROCESS_EXPECTED,
    PROCESS_OBSERVED,
    PROCESS_REFUSED, /* the agent started, but could not hook: see `refusal` */
};

enum process_end {
    END_UNKNOWN,
    END_EXIT,
    END_SIGNAL,
    END_EXEC,
};

/* Why an observed image may have had threads that nobody counted. */
enum observation_gap {
    GAP_NONE,
    GAP_LATE_START,
    GAP_SECOND_LIBC,
    GAP_BARE_CLONE,
};

enum failure_state {
    FAILURE_NONE,
    FAILURE_WRITING,
    FAILURE_POSTED,
    FAILURE_SEEN,
};

/* Running out of something must not go unreported because of an earlier bad argument, so each has its own row. */
enum failure_class {
    FAILURE_OF_RESOURCES,
    FAILURE_OF_ARGUMENTS,
    FAILURE_CLASS_COUNT,
};

/* The first thread creation of its class that failed. */
struct failure_row {
    _Atomic uint32_t state; /* a futex: the thread waits for FAILURE_SEEN, so that its limits can still be read */
    int32_t error;
    uint32_t site;
    uint64_t stack_size;
};

struct process_row {
    /* Written by every creation and finish, so they share a cache line. */
    _Atomic uint64_t running, peak, clock;
    _Atomic uint64_t failed_creates, dropped;

    int32_t pid;     /* in its own namespace */
    uint32_t serial; /* orders the rows */
    _Atomic uint32_t state;
    uint8_t program_kind;       /* enum program_kind, while expected */
    uint8_t agent_unreadable;   /* while expected: the loader would not have found the agent */
    uint8_t invitation_dropped; /* while expected: the environment lacks one of our two variables */
    uint8_t library_dropped;    /* while expected: its LD_PRELOAD lacks the user's library */
    uint8_t is_command;         /* the image that the command started */
    _Atomic uint8_t replaced;   /* its exec is known to have succeeded */
    _Atomic uint32_t end;
    int32_t end_value; /* the exit code or the signal */

    uint64_t pid_namespace;          /* set when it is expected, and when it calls exec */
    uint64_t expected_at, reaped_at; /* in milliseconds, while expected */
    _Atomic uint32_t gap;            /* enum observation_gap */

    _Atomic uint32_t sites, modules; /* the newest record of each list */
    struct failure_row failures[FAILURE_CLASS_COUNT];
    char refusal[ROW_MESSAGE_SIZE];
    char executable[ROW_PATH_SIZE];
    char next_executable[ROW_PATH_SIZE]; /* for END_EXEC */
};

_Static_assert(sizeof(struct process_row) <= CHUNK_SIZE, "a process row fills one chunk");

/* A row to fill in and then publish. NULL if the pool is full. */
struct process_row *process_row_claim(struct recording *recording, int32_t pid, enum process_state state,
                                      const char *executable);
void process_row_publish(struct recording *recording, struct process_row *row);
/* For a row that owns no other chunk. */
void process_row_release(struct recording *recording, struct process_row *row);

/* Whether it was claimed after the recording's `claims` had that value. The count wraps. */
static inline bool process_row_is_after(const struct process_row *row, uint32_t claims)
{
    return (int32_t)(row->serial - claims) > 0;
}

/* Tells apart processes that have one pid in different containers. 0 if there is no /proc. */
uint64_t process_own_pid_namespace(void);

/* Records the status that a wait for `pid` gave. */
void process_row_reaped(struct recording *recording, int32_t pid, int wait_status);
