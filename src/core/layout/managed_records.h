/* The recording's records of Java and Python stacks. They hold text, since only the runtime can name its frames. */
#pragma once

#include "core/layout/module_record.h"
#include "core/layout/recording.h"

enum {
    MANAGED_MAX_DEPTH = 128,
    MANAGED_TEXT_SIZE = 1024,
    POOLS_PER_STACK = 8,
};

/* These records are in no list: a site or a thread's row holds the offset. */
struct text_record {
    struct record_head head;
    char text[];
};

struct recorded_managed_frame {
    uint32_t function, file; /* of text records; `file` may be 0 */
    uint32_t line;           /* 0 if unknown */
};

struct managed_stack_record {
    struct record_head head;
    uint32_t depth;
    uint32_t truncated;
    /* These two are the agent's own notes. */
    uint32_t starts_worker;
    _Atomic uint32_t pools[POOLS_PER_STACK]; /* hashes of their names */
    struct recorded_managed_frame frames[];  /* innermost first */
};

_Static_assert(sizeof(struct managed_stack_record) + MANAGED_MAX_DEPTH * sizeof(struct recorded_managed_frame) <=
                   CHUNK_SIZE,
               "the deepest stack fits a chunk");
