/* The recording's rows for threads, and for the sites that create them. */
#pragma once

#include "core/layout/module_record.h"
#include "core/layout/recording.h"

enum {
    THREAD_NAME_SIZE = 16,
    WHOLE_NAME_SIZE = 192, /* of a name that Java or Python gave */
    SITE_MAX_DEPTH = 256
};

enum thread_flag {
    THREAD_EXISTS = 1, /* the rest of the row is filled in; no flags at all means a free row */
    THREAD_FINISHED = 2,
    THREAD_DETACHED = 4,
    THREAD_JOINED = 8,
    THREAD_COUNTED = 16,  /* in a CHUNK_RELEASED: the command has read it */
    THREAD_STRANDED = 32, /* it ran when its start routine's library was unloaded */
};

/* A cache line each, since each is written by a thread of its own. */
struct thread_row {
    _Atomic uint32_t flags;
    uint32_t site;
    int32_t tid;
    _Atomic uint32_t whole_name; /* a text record that counts instead of `name`, or 0 */
    uint64_t stack_size;
    uint64_t born, finished; /* by the process's clock, which ticks only for `keep_released` */
    char name[THREAD_NAME_SIZE];
    uint64_t padding;
};

_Static_assert(sizeof(struct thread_row) == 64, "rows fill a chunk exactly");

/* A released thread takes its whole name along, since the text record is reused with the row. */
struct named_thread_row {
    struct thread_row row;
    char whole_name[WHOLE_NAME_SIZE];
};

_Static_assert(CHUNK_SIZE % sizeof(struct named_thread_row) == 0, "named rows fill a chunk exactly");

static inline uint32_t thread_row_size(enum chunk_kind kind)
{
    return kind == CHUNK_RELEASED_NAMED ? sizeof(struct named_thread_row) : sizeof(struct thread_row);
}

struct __attribute__((packed, aligned(4))) recorded_frame {
    uint64_t address;
    uint32_t module; /* 0 for code outside any module */
};

struct site_record {
    struct record_head head;
    _Atomic uint64_t created;
    uint32_t depth;
    uint32_t truncated;
    uint32_t managed_stack;         /* the offset of its record, or 0 */
    uint32_t pool_name;             /* likewise */
    struct recorded_frame frames[]; /* the start routine, then `depth` frames of the creator's stack */
};

_Static_assert(sizeof(struct site_record) + (SITE_MAX_DEPTH + 1) * sizeof(struct recorded_frame) <= CHUNK_SIZE,
               "the deepest site fits a chunk");
