/* One thread's calls on their way into the file. Its blocks each stand alone, so any may be dropped. */
#pragma once

#include "core/base/macros.h"
#include "core/layout/thread_rows.h"
#include "outside/analysis/trace/catalogue.h"
#include "outside/support/table.h"

/* What all streams share. Only the drainer's thread uses it. */
struct stream_context {
    struct sink *sink;
    struct catalogue *catalogue;
    size_t block_size;
    uint32_t max_depth;
    uint64_t min_ticks;
    uint64_t first_tick, clock_ticks, clock_ns; /* the last two since the first, at one moment */
    uint64_t stream_count, dropped;
    struct table parked; /* suspended stacks */
};

enum frame_flag {
    FRAME_IS_TAIL = 1,
    FRAME_IS_SAID = 2,      /* only the function's own word shows it */
    FRAME_IS_CONFIRMED = 4, /* the function has also said so itself */
    FRAME_BEGINS_STACK = 8, /* those before it are on another one */
    FRAME_SWITCHES_STACK = 16,
    FRAME_IS_RESUMED = 32,
};

struct open_frame {
    uint64_t sp, start;
    uint64_t earlier; /* ticks that it took before it was suspended */
    uint32_t code;    /* 0 if it stays out of the file */
    uint32_t function : 24, flags : 8;
};

struct stream {
    struct stream_context *context;
    uint64_t number, sequence;
    int pid, tid;
    uint32_t executable, generation;
    char name[THREAD_NAME_SIZE];
    uint64_t signal_stack, signal_stack_size;
    uint64_t context_left, context_entered; /* by the last swapcontext */

    VECTOR(struct open_frame) frames;
    VECTOR(size_t) stack_starts; /* the indices of those that begin a stack */
    size_t written;              /* how many of them the file has the start of; the rest may yet turn out too short */
    uint32_t depth;              /* how many have a code */
    uint64_t now;                /* of the last event */

    struct bytes body;
    uint64_t written_tick, calls;
    uint64_t dropped;        /* since the last block that was kept */
    uint64_t dropped_in_gap; /* by the agent, after the events that are still in the ring */
    bool is_out_of_memory;
};

/* Starts a block's body, with the calls that are open. */
bool stream_begin_block(struct stream *stream);

static inline void stream_put(struct stream *stream, uint64_t tick, bool has_code, uint32_t code)
{
    struct bytes *body = &stream->body;
    if (UNLIKELY(body->capacity - body->size < (size_t)3 * MAX_NUMBER_SIZE || !body->size) &&
        !stream_begin_block(stream))
        return;
    uint8_t *at = number_encode(body->data + body->size, (tick - stream->written_tick) << 1 | has_code);
    if (has_code)
        at = number_encode(at, code);
    body->size = (size_t)(at - body->data);
    stream->written_tick = tick;
}

/* Writes the starts of the open calls that the file lacks, up to `count` of them. */
void stream_write_starts(struct stream *stream, size_t count);

/* Sends off what it has. With `alive_until`, also if that is nothing, to say how long its open calls have lasted. */
void stream_flush(struct stream *stream, uint64_t alive_until);
void stream_free(struct stream *stream);
