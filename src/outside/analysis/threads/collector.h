/* Keeps up with a recording while the program runs, and moves its processes into the result. */
#pragma once

#include "outside/analysis/threads/follower.h"

/* Start with the first four fields set. */
struct collector {
    struct recording *recording;
    const struct pattern *name; /* NULL to keep every thread */
    struct thread_result *result;
    bool keeps_clean_processes;
    struct follower *followers[CHUNK_COUNT];
    uint32_t used_after_sweep;
};

/* NULL when out of memory. */
struct follower *collector_follower(struct collector *collector, uint32_t chunk);

/* Reads what is new. Once the recording begins to fill, also takes out the processes that have ended. */
enum grapnel_status collector_catch_up(struct collector *collector, struct grapnel_error *error);

/* Takes all that is left, but for execs that began after the row with `last_serial`. `result->alive` says which of it
 * still runs. */
enum grapnel_status collector_finish(struct collector *collector, uint32_t last_serial, struct grapnel_error *error);

void collector_free(struct collector *collector);
