/* `grapnel why` and `grapnel preload`: their options, and their exit status. */
#include "cli/cli.h"
#include "cli/running.h"
#include "core/base/error.h"
#include "core/base/macros.h"
#include "outside/analysis/preload/run.h"
#include "outside/report/preload_formats.h"

#include <sys/wait.h>

#define COMMON_HELP                                                                                                    \
    "      --check           fail unless LIB loaded, and each override that is used\n"                                 \
    "                        has full effect\n"                                                                        \
    "      --wait            also wait for CMD's descendants, such as a daemon\n"                                      \
    "      --format NAME     text (the default) or json\n"                                                             \
    "  -o, --output FILE     write the report to FILE, or with - to stdout; %p is the\n"                               \
    "                        pid, %e the program's name, and .json picks that format\n"                                \
    "  -h, --help            show this help\n"                                                                         \
    "\n"                                                                                                               \
    "Exit status: CMD's own, or 128 + its signal. 66 if --check failed. 125 if grapnel\n"                              \
    "failed, could not observe CMD, or --check could not see everything. 126 if CMD\n"                                 \
    "cannot be run, 127 if it is not found.\n"

static const char why_help[] = "Usage: grapnel why [OPTION]... LIB -- CMD [ARGUMENT]...\n"
                               "Run CMD with LIB in LD_PRELOAD. When it exits, say for each function that LIB\n"
                               "overrides who reaches it, who does not, why, and the fix. The report goes to stderr.\n"
                               "\n" COMMON_HELP;

static const char preload_help[] =
    "Usage: grapnel preload [OPTION]... LIB -- CMD [ARGUMENT]...\n"
    "Run CMD with LIB's overrides in force, also where LD_PRELOAD alone fails. When it\n"
    "exits, say on stderr which could not be forced.\n"
    "\n"
    "      --except PATTERN  leave these functions or modules to LD_PRELOAD alone: a\n"
    "                        glob, or an extended regular expression after re:\n" COMMON_HELP;

enum {
    OPTION_CHECK = FIRST_OWN_OPTION,
    OPTION_EXCEPT
};

struct request {
    struct preload_options options;
    bool checks;
};

static enum grapnel_status apply_option(int option, void *context, struct grapnel_error *error)
{
    struct request *request = context;
    request->checks |= option == OPTION_CHECK;
    return option == OPTION_EXCEPT ? options_take_pattern("--except", &request->options.except, error) : GRAPNEL_OK;
}

static const struct format formats[] = {{"text", preload_write_text}, {"json", preload_write_json}, {0}};
static const struct option options[] = {
    {"except", required_argument, NULL, OPTION_EXCEPT},
    {"check", no_argument, NULL, OPTION_CHECK},
    RUNNING_OPTIONS,
};

static int exit_status(const struct request *request, const struct preload_result *result)
{
    int status = result->wait_status;
    int own = running_status(status);
    bool saw_nothing = !result->is_loaded && !result->problems.count;
    if (saw_nothing)
        return own == EXIT_NOT_FOUND || WIFSIGNALED(status) ? own : EXIT_GRAPNEL_FAILED;
    if (!request->checks)
        return own;
    return !preload_result_passes(result)        ? EXIT_GATE_FAILED
           : !preload_result_is_complete(result) ? EXIT_GRAPNEL_FAILED
                                                 : own;
}

static int run(const struct running_command *command, int count, char **arguments, bool is_forced)
{
    struct request request = {.options = {.is_forced = is_forced, .on_end = cli_allow_interruption}};
    struct running running;
    int status = 0;
    if (!running_prepare(command, count, arguments, &request, &running, &status))
        return status;
    request.options.command = running.command;
    request.options.library = running.operand;
    request.options.wait_for_descendants = running.waits;

    struct grapnel_error error;
    CLEANUP(preload_result_free) struct preload_result result;
    if (preload_run(&request.options, &result, &error) != GRAPNEL_OK)
        return running_failed(&error);
    bool is_filed = false;
    bool is_delivered = running_deliver(&running, result.pid, &result, &is_filed);
    if (is_filed)
        preload_print_blind_spots(stderr, &result);
    if (request.checks)
        preload_print_check(stderr, &result);
    return is_delivered ? exit_status(&request, &result) : EXIT_GRAPNEL_FAILED;
}

int command_why(int count, char **arguments)
{
    static const struct running_command command = {
        "why", why_help, "grapnel why ./libhijack.so -- ./app", formats, options + 1, apply_option, "library"};
    return run(&command, count, arguments, false);
}

int command_preload(int count, char **arguments)
{
    static const struct running_command command = {
        "preload", preload_help, "grapnel preload ./libhijack.so -- ./app", formats, options, apply_option, "library"};
    return run(&command, count, arguments, true);
}
