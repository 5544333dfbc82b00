/* Runs a command with a library preloaded, and says what came of each override. See supervisor.h for what that does to
 * the caller. */
#pragma once

#include "outside/analysis/preload/result.h"

#include <grapnel/error.h>

struct preload_options {
    char *const *command;
    const char *library;
    bool is_forced;
    const char *except; /* a PATTERN of functions or modules to leave unforced; may be NULL */
    bool wait_for_descendants;
    /* Called once nothing is left to watch, and before the judging, which can take long. */
    void (*on_end)(void);
};

/* Free `result` also after a failure. GRAPNEL_NOT_FOUND and GRAPNEL_DENIED are what a shell calls 127 and 126. */
enum grapnel_status preload_run(const struct preload_options *options, struct preload_result *result,
                                struct grapnel_error *error);
