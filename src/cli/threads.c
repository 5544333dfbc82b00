/* `grapnel threads`: its options, and its exit status. */
#include "cli/cli.h"
#include "cli/quantities.h"
#include "cli/running.h"
#include "core/base/error.h"
#include "core/base/macros.h"
#include "outside/analysis/threads/watch.h"
#include "outside/report/threads_formats.h"

static const char help[] = "Usage: grapnel threads [OPTION]... -- CMD [ARGUMENT]...\n"
                           "Run CMD. When it exits, say which threads it and its children left running or\n"
                           "never joined, and which line started each. The report goes to stderr.\n"
                           "\n"
                           "      --name PATTERN   count only threads whose latest name matches: a glob, or\n"
                           "                       a POSIX extended regular expression after re:\n"
                           "      --check          fail if a thread was neither joined nor detached\n"
                           "      --max-running N  fail if a process leaves more than N threads running\n"
                           "      --wait           also wait for CMD's descendants, such as a daemon\n"
                           "      --format NAME    text (the default), json or matrix\n"
                           "  -o, --output FILE    write the report to FILE, or with - to stdout; %p is the\n"
                           "                       pid, %e the program's name, and .json picks that format\n"
                           "  -h, --help           show this help\n"
                           "\n"
                           "Exit status: CMD's own, or 128 + its signal. 66 if CMD exited 0 but --check or\n"
                           "--max-running failed. 125 if grapnel failed, could not observe CMD, or a gate\n"
                           "could not see everything. 126 if CMD cannot be run, 127 if it is not found.\n";

static const struct format formats[] = {
    {"text", threads_write_text},
    {"json", threads_write_json},
    {"matrix", threads_write_matrix},
    {0},
};

struct request {
    struct watch_options watch;
    struct gates gates;
};

enum {
    OPTION_NAME = FIRST_OWN_OPTION,
    OPTION_CHECK,
    OPTION_MAX_RUNNING
};

static const struct option options[] = {
    {"name", required_argument, NULL, OPTION_NAME},
    {"check", no_argument, NULL, OPTION_CHECK},
    {"max-running", required_argument, NULL, OPTION_MAX_RUNNING},
    RUNNING_OPTIONS,
};

static enum grapnel_status apply_option(int option, void *context, struct grapnel_error *error)
{
    struct request *request = context;
    request->gates.has_max_running |= option == OPTION_MAX_RUNNING;
    if (option == OPTION_MAX_RUNNING)
        return parse_count("--max-running", optarg, 0, UINT64_MAX, &request->gates.max_running, error);
    if (option == OPTION_NAME && request->watch.name)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "--name is given twice\n", "use one pattern, as in 're:^(a|b)$'");
    if (option == OPTION_NAME)
        request->watch.name = optarg;
    request->gates.check |= option == OPTION_CHECK;
    return GRAPNEL_OK;
}

static void on_failure(const struct process *process, const struct creation_failure *failure)
{
    threads_print_failure(stderr, process, failure);
    fflush(stderr);
}

static int exit_status(const struct request *request, const struct thread_result *result)
{
    int own = result->end.value + (result->end.how == END_SIGNAL ? EXIT_SIGNAL_BASE : 0);
    /* A program that the loader could not load, or that was killed first, never ran: its status says more. */
    bool never_ran = own == EXIT_NOT_FOUND || result->end.how == END_SIGNAL;
    if (!result->processes.items[0]->has_agent)
        return never_ran ? own : EXIT_GRAPNEL_FAILED;
    enum gate_verdict verdict = gates_judge(&request->gates, result);
    return verdict == GATES_BLIND ? EXIT_GRAPNEL_FAILED : verdict == GATES_FAIL && own == 0 ? EXIT_GATE_FAILED : own;
}

int command_threads(int count, char **arguments)
{
    struct request request = {.watch = {.on_failure = on_failure, .on_end = cli_allow_interruption}};
    static const struct running_command command = {"threads",    help, "grapnel threads -- ./app", formats, options,
                                                   apply_option, NULL};
    struct running running;
    int status = 0;
    if (!running_prepare(&command, count, arguments, &request, &running, &status))
        return status;
    request.watch.command = running.command;
    request.watch.wait_for_descendants = running.waits;
    request.watch.name_every_site = running.format->write == threads_write_json;

    struct grapnel_error error;
    CLEANUP(thread_result_free) struct thread_result result;
    if (threads_watch(&request.watch, &result, &error) != GRAPNEL_OK)
        return running_failed(&error);
    bool is_filed = false;
    bool is_delivered = running_deliver(&running, result.pid, &result, &is_filed);
    if (is_filed || running.format->write == threads_write_matrix)
        threads_print_blind_spots(stderr, &result);
    threads_print_gates(stderr, &request.gates, &result);
    return is_delivered ? exit_status(&request, &result) : EXIT_GRAPNEL_FAILED;
}
