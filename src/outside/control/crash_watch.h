/* Runs a program and its descendants under ptrace, and calls back when one is about to die of a fault. Nothing is
 * loaded into them, so it works on a static program and on a full stack. For a process that does nothing else, as the
 * supervisor is. */
#pragma once

#include "outside/target/proc.h"
#include "outside/target/target.h"

struct crash_watch_options {
    char *const *command;
    bool waits_for_descendants;
    struct target_options target; /* all but the pid */
    /* The process is held meanwhile, and its faulting thread is first. With `target` NULL, `error` says why a process
     * could not be read, or will not be watched. */
    void (*on_crash)(struct target *target, const struct grapnel_error *error, void *context);
    void *context;
};

struct crash_watch_end {
    int pid, wait_status;
    struct proc_list alive; /* to be freed */
};

/* Statuses are as for command_resolve. */
enum grapnel_status crash_watch_run(const struct crash_watch_options *options, struct crash_watch_end *end,
                                    struct grapnel_error *error);
