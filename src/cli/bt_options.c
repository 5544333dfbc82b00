#include "cli/bt_options.h"

#include "cli/cli.h"
#include "core/base/error.h"
#include "core/base/macros.h"
#include "outside/report/stack_formats.h"

#include <unistd.h>

static const char help[] =
    "Usage: grapnel bt [OPTION]... -p PID | --core FILE | --remote ADDRESS\n"
    "   or: grapnel bt [OPTION]... -- CMD [ARGUMENT]...\n"
    "Print the stack of every thread of a process, a core or a Linux kernel. Or run CMD,\n"
    "and print them on stderr when it or a descendant dies of a fault or aborts.\n"
    "\n" TARGET_HELP "      --lines WHICH     read files, lines and inlined calls for: all modules; none;\n"
    "                        or own, which is all but libc. JSON's default is all,\n"
    "                        and the others' is own\n"
    "      --wait            also wait for CMD's descendants, such as a daemon\n"
    "      --format NAME     text (the default), json, or folded for flame graphs\n"
    "  -o, --output FILE     write to FILE; %p is the pid, %e the program's name, and\n"
    "                        .json or .folded picks that format\n"
    "  -h, --help            show this help\n"
    "\n"
    "Exit status: 0; 1 if the target is damaged or cannot be read; 2 for bad usage.\n"
    "With CMD: its own, or 128 + its signal. 125 if grapnel failed, 126 if CMD cannot\n"
    "be run, 127 if it is not found.\n";

enum {
    OPTION_LINES = FIRST_OPTION_AFTER_TARGET
};

static const struct format formats[] = {
    {"text", stacks_write_text}, {"json", stacks_write_json}, {"folded", stacks_write_folded}, {0}};
static const struct option options[] = {
    TARGET_OPTIONS, {"lines", required_argument, NULL, OPTION_LINES}, RUNNING_OPTIONS};

static enum grapnel_status apply_option(int option, void *context, struct grapnel_error *error)
{
    struct bt_request *request = context;
    request->lines = option == OPTION_LINES ? optarg : request->lines;
    return target_option_apply(option, &request->target, error);
}

static enum grapnel_status choose_lines(struct bt_request *request, struct grapnel_error *error)
{
    const char *which = request->lines ?: request->running.format->write == stacks_write_json ? "all" : "own";
    request->target.skips_libc_lines = !strcasecmp(which, "own");
    request->target.lookup_flags = !strcasecmp(which, "none") ? GRAPNEL_SYMBOLS_ONLY : 0;
    if (request->target.skips_libc_lines || request->target.lookup_flags || !strcasecmp(which, "all"))
        return GRAPNEL_OK;
    return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "--lines does not take '", which, "'\n", "choose all, own or none");
}

static bool names_target(const struct target_options *target)
{
    return target->pid || target->core || target->remote;
}

/* Bad usage of a command that runs a program must not look like that program's status. */
static int usage_status(int count, char **arguments)
{
    while (count-- > 0)
        if (!strcmp(arguments[count], "--"))
            return EXIT_GRAPNEL_FAILED;
    return EXIT_USAGE;
}

static enum grapnel_status check(const struct bt_request *request, bool is_separated, struct grapnel_error *error)
{
    const struct target_options *target = &request->target;
    const char *program = request->running.command[0];
    if (!program && request->running.waits)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "--wait is for a program to run\n", "see `grapnel bt --help`");
    if (!program)
        return target_options_check(target, "bt", error);
    if (program[strspn(program, "0123456789")] == '\0' && !names_target(target))
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "'", program, "' is no program to run\n", "for a process, use -p ",
                    program);
    if (!is_separated && !names_target(target) && access(program, F_OK) == 0 && access(program, X_OK) != 0)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "'", program, "' is no program to run\n",
                    "for a core, use --core ", program);
    if (names_target(target) || target->executable || target->vmlinux || target->lists_tasks || target->keeps_stopped)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "'", program, "' would be run, but the options are for a target\n",
                    "give one or the other; a core's program goes after --exe");
    return GRAPNEL_OK;
}

bool bt_prepare(int count, char **arguments, struct bt_request *request, int *status)
{
    static const struct running_command command = {"bt",         help, "grapnel bt -- ./app", formats, options,
                                                   apply_option, NULL};
    *request = (struct bt_request){.target = {.defers_threads = true, .interrupt_fd = -1}};
    struct running *running = &request->running;
    *status = usage_status(count, arguments);
    if (!running_parse(&command, count, arguments, request, running, status))
        return false;
    struct grapnel_error error;
    if (check(request, *status != EXIT_USAGE, &error) != GRAPNEL_OK || choose_lines(request, &error) != GRAPNEL_OK) {
        cli_complain(&error);
        return false;
    }
    const char *program = running->command[0];
    if (!running->output_path ||
        output_prepare(&running->output, running->output_path, program ? program : "", &error) == GRAPNEL_OK)
        return true;
    cli_complain(&error);
    *status = program ? EXIT_GRAPNEL_FAILED : 1;
    return false;
}
