/* Starts a program with the agent preloaded. */
#pragma once

#include "core/image/program.h"
#include "outside/control/recording_host.h"
#include "outside/control/signal_relay.h"

struct launch {
    char *const *command;
    const char *path; /* of the program, from command_resolve */
    enum program_kind kind;
    const char *agent_path;
    const struct recording_host *host;
    const struct signal_relay *relay;
};

/* Returns once the exec has succeeded or failed. Statuses are as for command_resolve. */
enum grapnel_status launch_program(const struct launch *launch, int *pid, struct grapnel_error *error);

/* Closes our copies of what the program inherited, but for stderr: a pipe or a lock must end when it closes its own. */
void launch_drop_inherited_descriptors(void);
