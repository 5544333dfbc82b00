/* Goes through a trace's calls, one thread after another, in memory that follows only the depth of the stack. */
#pragma once

#include "outside/analysis/trace/trace.h"

enum call_ending {
    CALL_RETURNED,
    CALL_LEFT,       /* by an exception or a longjmp */
    CALL_SUSPENDED,  /* it may go on later, as a call that is resumed */
    CALL_UNTIMED,    /* it ran on unseen */
    CALL_UNFINISHED, /* still open where the thread's record ends */
};

/* Times are ticks since the trace began. */
struct call {
    uint64_t start, end;
    uint64_t in_callees;
    uint64_t earlier; /* what a resumed one had taken before */
    uint64_t note;    /* the visitor's own; 0 at first */
    uint32_t function;
    uint8_t ending;
    bool is_resumed;   /* its start is elsewhere, and counts there */
    bool is_recursive; /* one of its callers is of the same function */
};

/* Which calls to look at. */
struct trace_view {
    struct trace *trace;
    int tid; /* 0 for all */
    uint64_t min_ns;
};

/* Start with the first four set. The last two of them may be NULL. */
struct walk {
    const struct trace_view *view;
    /* When a call ends, and so after its callees. It is the last on the stack. */
    void (*on_call)(struct walk *walk, struct call *call);
    void (*on_thread)(struct walk *walk);
    void (*on_gap)(struct walk *walk, uint64_t tick, uint64_t dropped_calls);

    const struct traced_thread *thread;
    VECTOR(struct call) stack;
    bool is_out_of_memory; /* a visitor may set it too */

    uint64_t min_ticks, now;
    uint32_t *open_counts;
};

/* Calls under the view's least time are left out, and their time is their caller's own. False when out of memory. */
bool walk_trace(struct walk *walk);
/* The same for one thread, which may be a copy with fewer blocks. */
bool walk_thread(struct walk *walk, const struct traced_thread *thread);

/* For a visitor that writes calls in order: the index of the first on the stack whose note is still 0. */
size_t walk_first_unnoted(const struct walk *walk);
