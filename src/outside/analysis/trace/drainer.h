/* The thread that empties the rings. It never waits for the disk, so the program may wait for it. */
#pragma once

#include "outside/analysis/trace/nesting.h"

struct drainer_options {
    struct call_rings *rings;
    struct catalogue *catalogue;
    uint32_t max_depth; /* 0 for any */
    uint64_t min_ns;
    int snapshot_socket; /* borrowed; or -1 */
};

struct clock_reading {
    uint64_t ticks, ns;
};

struct drainer {
    struct drainer_options options;
    struct stream_context context;
    struct clock_reading start;
    struct drained_ring *drained[CALL_RING_COUNT];
    uint64_t pid_namespace;
    uint64_t swept_at, flushed_at; /* in ns since the start */
    uint32_t swept_count;          /* of rings in use after that */
    bool is_out_of_memory;

    pthread_t thread;
    bool is_running;
    _Atomic bool is_stopping;
};

struct clock_reading clock_read(void);

/* `start` is from before the program's. False with errno set. */
bool drainer_start(struct drainer *drainer, const struct drainer_options *options, struct clock_reading start);
/* Takes all that is left, and closes each thread's open calls. */
void drainer_stop(struct drainer *drainer);

/* The head of the trace's last block. `lost` is the recording's. */
struct bytes drainer_describe_end(const struct drainer *drainer, unsigned flags, uint64_t lost);
