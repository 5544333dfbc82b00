/* Runs a command to its end, and says what became of its threads. See supervisor.h for what that does to the caller. */
#pragma once

#include "outside/analysis/threads/monitor.h"

struct watch_options {
    char *const *command;
    bool wait_for_descendants;
    /* Called once nothing is left to watch, and before the naming, which can take long. */
    void (*on_end)(void);
};

/* GRAPNEL_NOT_FOUND and GRAPNEL_DENIED are what a shell calls 127 and 126. */
enum grapnel_status threads_watch(const struct watch_options *options, const struct monitor_options *reports,
                                  struct grapnel_error *error);
