/* What follows the recording under `grapnel trace`: a ring of raw events for each thread, which the command drains. */
#pragma once

#include "core/layout/call_events.h"
#include "core/layout/recording.h"
#include "core/layout/thread_rows.h"

enum {
    CALL_RING_SIZE = 1 << CALL_RING_BITS,
    CALL_RING_COUNT = 2048,
    CALL_FUNCTION_LIMIT = 1 << CALL_RING_BITS
};

struct call_event {
    uint64_t ticks;
    _Atomic uint64_t word; /* written last */
};

_Static_assert(sizeof(struct call_event) == CALL_EVENT_SIZE, "assembly writes these");

static inline uint64_t call_word(unsigned kind, uint32_t function, uint64_t sp)
{
    return sp << CALL_SP_SHIFT | (uint64_t)kind << CALL_KIND_SHIFT | function;
}

/* As much of a stack pointer as a word keeps, which is enough to tell stacks apart. */
static inline uint64_t call_word_sp(uint64_t word)
{
    return word >> CALL_SP_SHIFT & ~UINT64_C(7);
}

static inline bool call_is_written(const struct call_event *events, uint64_t position)
{
    return !((events[position % CALL_RING_SIZE / CALL_EVENT_SIZE].word ^ position) & CALL_LAP_MASK);
}

enum ring_state {
    RING_FREE,
    RING_CLAIMED,
    RING_IN_USE, /* until the command finds that its thread has ended */
};

/* Positions count bytes without end, and go on from one owner to the next. They begin in the second lap, since a new
 * ring looks like the first. */
struct __attribute__((aligned(64))) call_ring {
    _Atomic uint32_t state;
    int32_t pid, tid;
    uint32_t executable;         /* the command's number for it */
    uint32_t generation;         /* differs for each process and program image */
    _Atomic uint32_t is_waiting; /* a futex, while the ring is full */
    uint64_t pid_namespace;
    char name[THREAD_NAME_SIZE];
    _Atomic uint64_t dropped; /* calls, not yet taken by the command */
    _Atomic uint64_t drained; /* less CALL_RING_SIZE */
};

struct call_rings {
    _Atomic uint32_t bell; /* a futex: 1 once there is something to drain */
    _Atomic uint32_t generations;
    _Atomic uint32_t ring_limit; /* no ring from here on has been used */
    _Atomic uint64_t dropped;    /* calls of threads that found no ring */
    struct call_ring rings[CALL_RING_COUNT];
    _Alignas(CHUNK_SIZE) struct call_event events[CALL_RING_COUNT][CALL_RING_SIZE / CALL_EVENT_SIZE];
};

static inline struct call_rings *call_rings_of(const struct recording *recording)
{
    return recording_at(recording, RECORDING_SIZE);
}

/* Of the shared memory as a whole. Only the pages that are used cost anything. */
static inline size_t recording_size_for(uint32_t task)
{
    return RECORDING_SIZE + (task == TASK_TRACE ? sizeof(struct call_rings) : 0);
}
