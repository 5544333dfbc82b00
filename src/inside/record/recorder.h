/* This process's end of the recording. All but starting, stopping and allocating is signal-safe and lock-free.
 *
 * What belongs to one process lives in memory that the kernel zeroes in the child of any fork. So a child starts
 * afresh with no handler to run, and with no system call that a sandbox might forbid. */
#pragma once

#include "core/layout/process_row.h"

#include <grapnel/error.h>

struct recorder {
    struct recording *recording;
    enum agent_task task; /* this and `library` are copies, out of reach of other processes */
    char library[ROW_PATH_SIZE];
    char executable[ROW_PATH_SIZE];
    struct recorder_state *state;
    _Atomic uint32_t generation; /* tells one recording from the next */
};

struct recorder_state {
    struct process_row *_Atomic row; /* NULL until the process has something to record */
    _Atomic uint32_t record_cursor;
};

extern struct recorder recorder;

/* May be called again once recorder_stop has returned true. */
enum grapnel_status recorder_start(struct recording *recording, struct grapnel_error *error);
/* From now until recorder_stop, nobody enters in the child of a fork. The process has its row. */
void recorder_leave_out_children(void);
/* Lets no thread enter any more, and waits for those that have. If they leave in time, it forgets the recording, which
 * the caller may then unmap. Otherwise it returns false, and can be called again. */
bool recorder_stop(unsigned patience_ms);

/* Code that can outlive a recording touches it, and the memory below, only between these two, and does not block there.
 * False, and there is nothing to leave, if nobody is recording. */
bool recorder_enter(void);
void recorder_leave(void);
/* Enters on behalf of a thread to come. The caller has entered. */
void recorder_enter_again(void);

/* Zeroed now and by recorder_stop, and never freed. NULL on failure. */
void *recorder_allocate_per_recording(size_t size);
/* The same, and zeroed after each fork too. */
void *recorder_allocate_per_process(size_t size);

/* Made on first use. NULL if the recording is full or closed. */
struct process_row *recorder_row(void);
/* The row that this process already has, if any. Asks for the pid, so it is right in the child of vfork too. */
struct process_row *recorder_existing_row(void);

void recorder_note_gap(enum observation_gap gap);

/* A zeroed site or module record, to fill in and then link to one of the row's lists. NULL if the pool is full. */
void *recorder_new_record(struct process_row *row, size_t size);
uint32_t recorder_link_record(_Atomic uint32_t *list, void *record);
