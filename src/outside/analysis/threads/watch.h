/* Runs a command to its end, and says what became of its threads. See supervisor.h for what that does to the caller. */
#pragma once

#include "outside/analysis/threads/result.h"

struct watch_options {
    char *const *command;
    const char *name; /* a PATTERN that threads must match to count; NULL for all */
    bool wait_for_descendants;
    bool name_every_site;
    /* Called while the program runs, when a process first fails to create a thread. */
    void (*on_failure)(const struct process *process, const struct creation_failure *failure);
    /* Called once nothing is left to watch, and before the naming, which can take long. */
    void (*on_end)(void);
};

/* Free `result` also after a failure. GRAPNEL_NOT_FOUND and GRAPNEL_DENIED are what a shell calls 127 and 126. */
enum grapnel_status threads_watch(const struct watch_options *options, struct thread_result *result,
                                  struct grapnel_error *error);
