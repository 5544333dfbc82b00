/* The recording's rows for threads, and for the sites that create them. */
#pragma once

#include "core/layout/module_record.h"
#include "core/layout/recording.h"

enum {
    THREAD_NAME_SIZE = 16,
    SITE_MAX_DEPTH = 256
};

enum thread_flag {
    THREAD_EXISTS = 1, /* the rest of the row is filled in; no flags at all means a free row */
    THREAD_FINISHED = 2,
    THREAD_DETACHED = 4,
    THREAD_JOINED = 8,
    THREAD_COUNTED = 16, /* in a CHUNK_RELEASED: the command has read it */
};

/* A cache line each, since each is written by a thread of its own. */
struct thread_row {
    _Atomic uint32_t flags;
    uint32_t site;
    int32_t tid;
    uint64_t stack_size;
    uint64_t born, finished; /* by the process's clock, which ticks only for `keep_released` */
    char name[THREAD_NAME_SIZE];
    uint64_t padding;
};

_Static_assert(sizeof(struct thread_row) == 64, "rows fill a chunk exactly");

struct __attribute__((packed, aligned(4))) recorded_frame {
    uint64_t address;
    uint32_t module; /* 0 for code outside any module */
};

struct site_record {
    struct record_head head;
    _Atomic uint64_t created;
    uint32_t depth;
    uint32_t truncated;
    struct recorded_frame frames[]; /* the start routine, then `depth` frames of the creator's stack */
};

_Static_assert(sizeof(struct site_record) + (SITE_MAX_DEPTH + 1) * sizeof(struct recorded_frame) <= CHUNK_SIZE,
               "the deepest site fits a chunk");
