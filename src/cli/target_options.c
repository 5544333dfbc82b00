#include "cli/target_options.h"

#include "cli/quantities.h"
#include "core/base/error.h"

enum grapnel_status target_option_apply(int option, struct target_options *options, struct grapnel_error *error)
{
    const char **strings[] = {&options->core, &options->remote, &options->executable, &options->vmlinux,
                              &options->sysroot};
    if (option >= OPTION_CORE && option <= OPTION_SYSROOT)
        *strings[option - OPTION_CORE] = optarg;
    options->lists_tasks |= option == OPTION_TASKS;
    options->keeps_stopped |= option == OPTION_KEEP_STOPPED;
    return option == 'p' ? parse_pid(optarg, &options->pid, error) : GRAPNEL_OK;
}

enum grapnel_status target_options_check(const struct target_options *options, const char *command,
                                         struct grapnel_error *error)
{
    int count = !!options->pid + !!options->core + !!options->remote + !!options->file;
    const char *problem = count == 0                                ? "no target"
                          : count > 1                               ? "more than one target"
                          : options->pid && options->vmlinux        ? "--vmlinux is for a kernel, not for -p"
                          : options->pid && options->lists_tasks    ? "--tasks is for a kernel, not for -p"
                          : options->core && options->keeps_stopped ? "--keep-stopped is for a live target"
                                                                    : NULL;
    if (!problem)
        return GRAPNEL_OK;
    return FAIL(error, GRAPNEL_INVALID_ARGUMENT, problem, "\n",
                count == 1 ? "" : "give one of -p PID, --core FILE and --remote ADDRESS; ", "see `grapnel ", command,
                " --help`");
}
