/* Runs a program under the agent, and is a good parent to it and to its orphans. For a process that does nothing else:
 * it blocks all signals, reaps all children, and gives stdin and stdout away. */
#pragma once

#include "outside/control/family.h"
#include "outside/control/private_files.h"
#include "outside/control/recording_host.h"

struct supervisor_options {
    char *const *command;
    bool wait_for_descendants;
    enum agent_task task;
    bool keep_released;
    const char *library; /* to preload before any other; or NULL */
};

struct supervisor {
    struct recording_host host;
    struct family family;
    int wake_fd; /* the caller's, which it may set after the start; or -1 */
    struct agent_file agent;
};

/* Statuses are as for command_resolve. Close the supervisor also after a failure. */
enum grapnel_status supervisor_start(struct supervisor *supervisor, const struct supervisor_options *options,
                                     struct grapnel_error *error);

/* Relays signals, answers agents and reaps, until it is time to report (false), or until the doorbell rings, `wake_fd`
 * is readable or `milliseconds`, unless -1, have passed. */
bool supervisor_wait(struct supervisor *supervisor, int milliseconds);

/* Once it is time to report: gives descendants that are in the middle of an exec a moment to check in, and lists who is
 * alive. Returns the serial of the last row that counts. */
uint32_t supervisor_settle(struct supervisor *supervisor, struct proc_list *alive);

void supervisor_close(struct supervisor *supervisor);
