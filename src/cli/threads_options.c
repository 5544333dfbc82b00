#include "cli/threads_options.h"

#include "cli/cli.h"
#include "cli/quantities.h"
#include "cli/target_options.h"
#include "core/base/error.h"
#include "outside/report/threads_formats.h"
#include "outside/support/files.h"

#include <errno.h>

static const char help[] = "Usage: grapnel threads [OPTION]... -- CMD [ARGUMENT]...\n"
                           "   or: grapnel threads [OPTION]... -p PID [--duration SECONDS]\n"
                           "Run CMD. When it exits, say on stderr which threads it and its children left\n"
                           "running or never joined, and which line started each. Or report on a process\n"
                           "that already runs, on stdout.\n"
                           "\n"
                           "      --name PATTERN      count only threads whose latest name matches: a glob,\n"
                           "                          or a POSIX extended regular expression after re:\n"
                           "      --wait              also wait for CMD's descendants, such as a daemon\n"
                           "      --interval SECONDS  also report that often while it runs\n"
                           "  -p, --pid PID           take a snapshot of that process\n"
                           "      --duration SECONDS  with -p: attach, and record creators for that long\n"
                           "      --stacks            with -p: also show where each thread is now\n"
                           "\n"
                           "      --check             fail if a thread was neither joined nor detached\n"
                           "      --max-running N     fail if a process leaves more than N threads running\n"
                           "      --baseline FILE     fail if a site has more threads than in that report\n"
                           "      --suppress FILE     accept the threads that match its patterns\n"
                           "\n"
                           "      --format NAME       text (the default), json, matrix, html, pprof, folded\n"
                           "  -o, --output FILE       write the report to FILE, or with - to stdout; %p is\n"
                           "                          the pid, %e the program's name, and the extension\n"
                           "                          picks the format\n"
                           "  -h, --help              show this help\n"
                           "\n"
                           "Exit status: CMD's own, or 128 + its signal. 66 if CMD exited 0 but a gate\n"
                           "failed. 125 if grapnel failed, could not observe CMD, or a gate could not see\n"
                           "everything. 126 if CMD cannot be run, 127 if it is not found. With -p: 0, 1 for\n"
                           "a failure, 2 for bad usage, and 66 or 125 from a gate.\n";

enum {
    OPTION_NAME = FIRST_OWN_OPTION,
    OPTION_CHECK,
    OPTION_MAX_RUNNING,
    OPTION_BASELINE,
    OPTION_SUPPRESS,
    OPTION_INTERVAL,
    OPTION_DURATION,
    OPTION_STACKS,
};

static const struct option options[] = {
    {"name", required_argument, NULL, OPTION_NAME},
    {"check", no_argument, NULL, OPTION_CHECK},
    {"max-running", required_argument, NULL, OPTION_MAX_RUNNING},
    {"baseline", required_argument, NULL, OPTION_BASELINE},
    {"suppress", required_argument, NULL, OPTION_SUPPRESS},
    {"interval", required_argument, NULL, OPTION_INTERVAL},
    {"pid", required_argument, NULL, 'p'},
    {"duration", required_argument, NULL, OPTION_DURATION},
    {"stacks", no_argument, NULL, OPTION_STACKS},
    RUNNING_OPTIONS,
};

static enum grapnel_status read_file(struct threads_request *request, bool is_baseline, const char *path,
                                     struct grapnel_error *error)
{
    if (!VECTOR_ADD(&request->inputs, path))
        return FAIL_NO_MEMORY(error);
    FILE *stream = fopen(path, "re");
    if (!stream)
        return FAIL(error, status_from_errno(errno), "cannot read ", path, ": ", strerror(errno), "\n",
                    is_baseline ? "make a baseline with `grapnel threads -o FILE.json -- CMD`"
                                : "give --suppress a file with a pattern on each line");
    enum grapnel_status status = is_baseline ? baseline_read(&request->baseline, stream, path, error)
                                             : suppressions_read(&request->suppressions, stream, path, error);
    fclose(stream);
    return status;
}

static enum grapnel_status apply_option(int option, void *context, struct grapnel_error *error)
{
    struct threads_request *request = context;
    switch (option) {
    case OPTION_NAME:
        return options_take_pattern("--name", &request->reports.name, error);
    case OPTION_MAX_RUNNING:
        request->gates.has_max_running = true;
        return parse_count("--max-running", optarg, 0, UINT64_MAX, &request->gates.max_running, error);
    case OPTION_BASELINE:
        request->gates.has_baseline = true;
        request->reports.baseline = &request->baseline;
        return read_file(request, true, optarg, error);
    case OPTION_SUPPRESS:
        request->reports.suppressions = &request->suppressions;
        return read_file(request, false, optarg, error);
    case OPTION_INTERVAL:
        return parse_seconds("--interval", optarg, &request->reports.interval_ms, error);
    case OPTION_DURATION:
        return parse_seconds("--duration", optarg, &request->duration_ms, error);
    case 'p':
        return parse_pid(optarg, &request->pid, error);
    default:
        request->gates.check |= option == OPTION_CHECK;
        request->reports.takes_stacks |= option == OPTION_STACKS;
        return GRAPNEL_OK;
    }
}

/* NULL if the options go together. */
static const char *conflict(const struct threads_request *request)
{
    const struct running *running = &request->running;
    if (!request->pid && (request->duration_ms || request->reports.takes_stacks))
        return "--duration and --stacks need -p\nstart the program, then run `grapnel threads -p PID` in another shell";
    if (!request->pid)
        return running->command[0] ? NULL : "no program to run\ngive one, as in `grapnel threads -- ./app`";
    if (running->command[0] || running->waits)
        return "-p takes neither a program to run nor --wait\ngive either -p PID or -- CMD";
    if (request->reports.interval_ms && !request->duration_ms)
        return "-p alone takes one snapshot, so --interval has no use\nadd --duration SECONDS, or leave it out";
    return NULL;
}

bool threads_request_read(int count, char **arguments, struct threads_request *request)
{
    static const struct running_command command = {
        "threads", help, "grapnel threads -- ./app", threads_formats, options, apply_option, NULL};
    *request = (struct threads_request){.status = EXIT_GRAPNEL_FAILED};
    bool goes_on = running_parse(&command, count, arguments, request, &request->running, &request->status);
    const char *problem = goes_on ? conflict(request) : NULL;
    if (problem) {
        struct grapnel_error error;
        FAIL(&error, GRAPNEL_INVALID_ARGUMENT, problem);
        cli_complain(&error);
    }
    if (request->status && request->pid)
        request->status = EXIT_USAGE;
    if (!goes_on || problem)
        return false;
    report_writer *write = request->running.format->write;
    request->reports.name_every_site = write != threads_write_text && write != threads_write_matrix;
    return true;
}

void threads_request_free(struct threads_request *request)
{
    suppressions_free(&request->suppressions);
    baseline_free(&request->baseline);
    free((void *)request->inputs.items);
}
