/* Records the threads of a process that already runs, by loading the agent into it. */
#pragma once

#include "outside/analysis/threads/inspect.h"

struct attach_options {
    uint64_t duration_ms;
    void (*on_warning)(const struct grapnel_error *warning);
};

/* Records creators for that long, or until the process ends or SIGINT, SIGTERM or SIGHUP comes, and then reports. */
enum grapnel_status threads_attach(const struct inspected *inspected, const struct attach_options *options,
                                   const struct monitor_options *reports, struct grapnel_error *error);
