/* Reports on the threads of a process that already runs. */
#pragma once

#include "outside/analysis/threads/monitor.h"

struct inspected {
    int pid;
    char **command; /* as it shows in /proc */
    struct arena arena;
};

/* `pid` may be any thread's. Free it also after a failure. */
enum grapnel_status inspected_find(int pid, struct inspected *inspected, struct grapnel_error *error);
void inspected_free(struct inspected *inspected);

/* One report, with nothing injected: from the recording of it and its descendants if it runs under grapnel, and
 * otherwise of the threads that /proc lists. */
enum grapnel_status threads_snapshot(const struct inspected *inspected, const struct monitor_options *reports,
                                     struct grapnel_error *error);
