/* The trace file, as docs/trace-format.md describes it. Users keep these files: a change here needs a new version, and
 * the reader must go on opening the old ones. */
#pragma once

#include "outside/support/bytes.h"

#define TRACE_MAGIC "GRAPNEL TRACE\r\n"

enum {
    TRACE_VERSION = 1,
    MAX_BLOCK_PART = 1 << 28,
    /* A deeper call is counted as dropped. */
    MAX_CALL_DEPTH = 1 << 22
};

struct trace_header {
    char magic[sizeof TRACE_MAGIC];
    uint32_t version;
};

enum block_type {
    BLOCK_COMMAND = 1,
    BLOCK_MODULE,
    BLOCK_FUNCTIONS,
    BLOCK_SKIPPED,
    BLOCK_UNOBSERVED,
    BLOCK_CALLS,
    BLOCK_END,
    BLOCK_FILLER,
};

/* The head follows, and then the body. */
struct block_frame {
    uint32_t type, head_size, body_size, body_sum;
    uint32_t head_sum; /* of the head, seeded with the fields above */
};

/* An event is the ticks since the last, doubled. If that is odd, one of these follows; if not, it is a return. */
enum event_code {
    CODE_LEFT,      /* the innermost call ended with no return, as by an exception */
    CODE_SUSPENDED, /* its stack was switched away from */
    CODE_UNTIMED,   /* it ran on unseen */
    /* From here on: twice a function's number for a call, and one more for a suspended call that goes on. The ticks
     * that this had taken before come after that. */
    CODE_FIRST_CALL = 8,
};

enum function_flag {
    FUNCTION_IS_LIBRARY_CALL = 1
};

enum end_flag {
    END_REACHED_CAP = 1,
    END_IS_SNAPSHOT = 2,
};

uint32_t block_body_sum(const void *body, size_t size);
uint32_t block_head_sum(const struct block_frame *frame, const void *head);

/* Appends a whole block. `body` may be NULL. */
void block_write(struct bytes *file, enum block_type type, const struct bytes *head, const struct bytes *body);
