/* `grapnel report`: its options. */
#include "cli/cli.h"
#include "cli/quantities.h"
#include "cli/running.h"
#include "core/base/error.h"
#include "outside/report/progress.h"
#include "outside/report/trace_formats.h"
#include "outside/support/files.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char help[] = "Usage: grapnel report [OPTION]... [FILE]\n"
                           "Read a trace that `grapnel trace` wrote; " DEFAULT_TRACE " by default, and - for stdin.\n"
                           "\n"
                           "      --format NAME         text (the default): each function's calls and times\n"
                           "                            tree: the calls in order, for each thread\n"
                           "                            html: a flame graph and the table, in one page\n"
                           "                            json, perfetto, pprof or folded: for other tools\n"
                           "      --sort KEY            total (the default), self, calls, min, mean, max, name\n"
                           "      --top N               only the first N functions\n"
                           "      --slowest N           the N calls that stand out most from their function's\n"
                           "                            others, with their callers and what ran inside them\n"
                           "      --thread TID          only this thread\n"
                           "      --min-time DURATION   only calls that took this long, as in 10us\n"
                           "  -o, --output FILE         write there; its extension picks the format\n"
                           "  -h, --help                show this help\n"
                           "\n"
                           "Exit status: 0, also for a trace of which only a part could be read, which is said\n"
                           "on stderr. 1 for a failure, and 2 for bad usage.\n";

static const struct format formats[] = {
    {"text", trace_write_text},         {"tree", trace_write_tree},
    {"json", trace_write_json},         {"html", trace_write_html},
    {"pprof", trace_write_pprof},       {"folded", trace_write_folded},
    {"perfetto", trace_write_perfetto}, {0},
};

enum {
    OPTION_SORT = FIRST_OWN_OPTION,
    OPTION_TOP,
    OPTION_SLOWEST,
    OPTION_THREAD,
    OPTION_MIN_TIME
};

static const struct option options[] = {
    {"sort", required_argument, NULL, OPTION_SORT},         {"top", required_argument, NULL, OPTION_TOP},
    {"slowest", required_argument, NULL, OPTION_SLOWEST},   {"thread", required_argument, NULL, OPTION_THREAD},
    {"min-time", required_argument, NULL, OPTION_MIN_TIME}, OUTPUT_OPTIONS,
};

static enum grapnel_status parse_order(const char *text, enum totals_order *order, struct grapnel_error *error)
{
    static const char *const names[] = {"total", "self", "calls", "min", "mean", "max", "name"};
    for (*order = 0; *order < LENGTH_OF(names); ++*order)
        if (strcasecmp(text, names[*order]) == 0)
            return GRAPNEL_OK;
    return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "cannot sort by '", text, "'\n",
                "choose total, self, calls, min, mean, max or name");
}

static enum grapnel_status apply_option(int option, void *context, struct grapnel_error *error)
{
    struct trace_report *report = context;
    uint64_t tid = 0;
    switch (option) {
    case OPTION_SORT:
        return parse_order(optarg, &report->order, error);
    case OPTION_TOP:
        return parse_count("--top", optarg, 1, UINT64_MAX, &report->top, error);
    case OPTION_SLOWEST:
        return parse_count("--slowest", optarg, 1, MAX_SLOWEST, &report->slowest, error);
    case OPTION_MIN_TIME:
        return parse_duration("--min-time", optarg, &report->view.min_ns, error);
    default:
        TRY(parse_count("--thread", optarg, 1, INT_MAX, &tid, error));
        report->view.tid = (int)tid;
        return GRAPNEL_OK;
    }
}

static enum grapnel_status check_usage(const struct running *running, const struct trace_report *report,
                                       struct grapnel_error *error)
{
    report_writer *write = running->format->write;
    if (running->command[0] && (running->operand || running->command[1]))
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "there is more than one file\n", "give one trace");
    if (report->slowest && write != trace_write_text && write != trace_write_json)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "--slowest has no form in ", running->format->name, "\n",
                    "choose text or json");
    if (report->top && write != trace_write_text && write != trace_write_json)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "--top has no form in ", running->format->name, "\n",
                    "choose text or json, or leave out the short calls with --min-time");
    return GRAPNEL_OK;
}

static enum grapnel_status check_thread(const struct trace_view *view, struct grapnel_error *error)
{
    VECTOR_FOR_EACH (thread, &view->trace->threads)
        if ((*thread)->tid == view->tid)
            return GRAPNEL_OK;
    return view->tid ? FAIL(error, GRAPNEL_NOT_FOUND, "the trace has no calls of that thread\n",
                            "see its threads with --format json")
                     : GRAPNEL_OK;
}

/* A report reads its trace more than once, so a pipe's goes to a file with no name first. -1 with errno set. */
static int copy_of(int from)
{
    int copy = file_open_nameless();
    char buffer[1 << 16];
    for (ssize_t size; copy >= 0 && trace_may_be_one(copy) && (size = read(from, buffer, sizeof buffer));) {
        for (ssize_t done = 0, written = 0; size > 0 && done < size; done += written)
            if ((written = write(copy, buffer + done, (size_t)(size - done))) < 0)
                size = -1;
        if (size < 0)
            close_at(&copy);
    }
    return copy;
}

static int open_trace(const char *path)
{
    struct stat file;
    bool is_stdin = strcmp(path, "-") == 0;
    if ((is_stdin ? fstat(STDIN_FILENO, &file) : stat(path, &file)) != 0)
        return -1;
    if (!S_ISFIFO(file.st_mode) && !S_ISSOCK(file.st_mode))
        return file_open_regular(is_stdin ? "/dev/stdin" : path);
    AUTO_CLOSE int from = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    return from < 0 ? -1 : copy_of(from);
}

static enum grapnel_status write_report(struct running *running, struct trace_report report,
                                        struct grapnel_error *error)
{
    const char *path = running->operand ? running->operand : running->command[0] ? running->command[0] : DEFAULT_TRACE;
    CLEANUP(trace_close) struct trace trace;
    report.view.trace = &trace;
    int fd = open_trace(path);
    if (fd >= 0)
        progress_show("reading the trace");
    TRY(trace_open(&trace, fd, path, error));
    TRY(check_thread(&report.view, error));
    TRY(output_prepare(&running->output, running->output_path ? running->output_path : "-",
                       trace.command.count ? trace.command.items[0] : "trace", error));
    int pid = trace.threads.count ? trace.threads.items[0]->pid : 0;
    TRY(output_spare(&running->output, pid, strcmp(path, "-") ? path : "/dev/stdin", "the trace itself", error));
    TRY(output_write(&running->output, pid, running->format->write, &report, error));
    trace_print_notices(stderr, &trace);
    return GRAPNEL_OK;
}

int command_report(int count, char **arguments)
{
    static const struct running_command command = {"report", help, NULL, formats, options, apply_option, "trace"};
    struct trace_report report = {0};
    struct running running;
    struct grapnel_error error;
    int status = EXIT_USAGE;
    if (!running_parse(&command, count, arguments, &report, &running, &status))
        return status;
    if (check_usage(&running, &report, &error) == GRAPNEL_OK)
        status = write_report(&running, report, &error) == GRAPNEL_OK ? 0 : EXIT_FAILURE;
    if (status)
        cli_complain(&error);
    return status;
}
