/* `grapnel trace`: its options, what it says at the end, and its exit status. */
#include "cli/cli.h"
#include "cli/quantities.h"
#include "cli/running.h"
#include "core/base/error.h"
#include "outside/analysis/trace/record.h"
#include "outside/analysis/trace/snapshot.h"
#include "outside/report/run_report.h"
#include "outside/report/safe_text.h"
#include "outside/report/trace_formats.h"
#include "outside/support/files.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char help[] = "Usage: grapnel trace [OPTION]... -- CMD [ARGUMENT]...\n"
                           "   or: grapnel trace -p PID [-o FILE]\n"
                           "Run CMD, and record each call and its time, in all threads and children. With\n"
                           "neither -f nor --calls: every function of the executable, and its library calls.\n"
                           "`grapnel report` reads the trace. With -p, save what a flight recorder holds now.\n"
                           "\n"
                           "  -f, --function PATTERN    trace these functions: of the executable, or with\n"
                           "                            MODULE!NAME of libraries too\n"
                           "      --calls PATTERN       trace these calls from the executable into libraries\n"
                           "  -x, --exclude PATTERN     leave these out\n"
                           "      --depth N             keep calls only down to this depth\n"
                           "      --min-time DURATION   keep only calls that take this long, as in 10us\n"
                           "      --last SIZE           be a flight recorder: keep only the newest calls\n"
                           "      --max-size SIZE       stop recording at this size; 1G by default\n"
                           "      --wait                also wait for CMD's descendants, such as a daemon\n"
                           "  -p, --pid PID             a program that runs under `grapnel trace --last`\n"
                           "  -o, --output FILE         instead of " DEFAULT_TRACE "; %p is the pid, and %e the\n"
                           "                            program's name\n"
                           "  -h, --help                show this help\n"
                           "\n"
                           "A PATTERN is a glob, or a POSIX extended regular expression after re:. -f, --calls\n"
                           "and -x can be given many times.\n"
                           "\n"
                           "Exit status: CMD's own, or 128 + its signal. 125 if grapnel failed, could not observe\n"
                           "CMD or write the trace, or found nothing to trace. 126 if CMD cannot be run, 127 if\n"
                           "it is not found. With -p: 0, 1 for a failure, 2 for bad usage.\n";

enum {
    DEFAULT_MAX_SIZE = 1 << 30,
    SUMMARY_LINES = 10
};

enum {
    OPTION_CALLS = FIRST_OWN_OPTION,
    OPTION_DEPTH,
    OPTION_MIN_TIME,
    OPTION_LAST,
    OPTION_MAX_SIZE
};

static const struct option options[] = {
    {"function", required_argument, NULL, 'f'},
    {"calls", required_argument, NULL, OPTION_CALLS},
    {"exclude", required_argument, NULL, 'x'},
    {"depth", required_argument, NULL, OPTION_DEPTH},
    {"min-time", required_argument, NULL, OPTION_MIN_TIME},
    {"last", required_argument, NULL, OPTION_LAST},
    {"max-size", required_argument, NULL, OPTION_MAX_SIZE},
    {"pid", required_argument, NULL, 'p'},
    RUNNING_OPTIONS,
};

static const struct format formats[] = {{"trace", record_write_kept}, {0}};

struct request {
    struct running running;
    struct selection selection;
    uint64_t depth, min_ns, last_size, max_size;
    int pid;
};

static enum grapnel_status add_choice(struct request *request, const char *option, enum choice_kind kind,
                                      struct grapnel_error *error)
{
    const char *pattern = NULL;
    TRY(options_take_pattern(option, &pattern, error));
    return selection_add(&request->selection, kind, pattern, error);
}

static enum grapnel_status apply_option(int option, void *context, struct grapnel_error *error)
{
    struct request *request = context;
    switch (option) {
    case OPTION_DEPTH:
        return parse_count("--depth", optarg, 1, MAX_CALL_DEPTH, &request->depth, error);
    case OPTION_MIN_TIME:
        return parse_duration("--min-time", optarg, &request->min_ns, error);
    case OPTION_LAST:
        return parse_size("--last", optarg, &request->last_size, error);
    case OPTION_MAX_SIZE:
        return parse_size("--max-size", optarg, &request->max_size, error);
    case 'p':
        return parse_pid(optarg, &request->pid, error);
    case OPTION_CALLS:
        return add_choice(request, "--calls", CHOOSE_CALLS, error);
    case 'x':
        return add_choice(request, "-x", LEAVE_OUT, error);
    default:
        return add_choice(request, "-f", CHOOSE_FUNCTIONS, error);
    }
}

static int open_file(int pid, void *context)
{
    const struct request *request = context;
    const struct output *output = &request->running.output;
    if (!request->last_size)
        return output_open(output, pid);
    /* A spare is read as well as written. */
    AUTO_CLOSE int fd = output->fd < 0 ? output_open(output, pid) : -1;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return fd < 0 ? -1 : open(path, O_RDWR | O_CLOEXEC);
}

/* From another thread, and at once. */
static void on_stop(int number, const struct sink_options *sink)
{
    if (number)
        dprintf(STDERR_FILENO,
                "grapnel: cannot write the trace: %s\n         the program runs on; what was written can be read\n",
                strerror(number));
    else
        dprintf(STDERR_FILENO,
                "grapnel: the trace has reached its limit of %s, and later calls are dropped\n"
                "         raise --max-size, keep the newest with --last, or trace less with -f or --min-time\n",
                size_text(sink->size).text);
}

/* A pipe cannot be read back. */
static void summarise(const struct output *output, int pid)
{
    char path[PATH_MAX];
    output_name(output, pid, path);
    CLEANUP(trace_close) struct trace trace;
    if (trace_open(&trace, output->fd < 0 ? file_open_regular(path) : -1, path, NULL) != GRAPNEL_OK)
        return;
    trace_write_text(stderr, &(struct trace_report){.view.trace = &trace, .top = SUMMARY_LINES});
    trace_print_notices(stderr, &trace);
    struct stat file = {0};
    fstat(trace.fd, &file);
    fputs("\nwrote ", stderr);
    safe_print(stderr, path);
    fprintf(stderr, " (%s); `grapnel report` reads it\n", size_text((uint64_t)file.st_size).text);
}

static int record(struct request *request)
{
    struct running *running = &request->running;
    const struct record_options recording = {
        .command = running->command,
        .selection = &request->selection,
        .wait_for_descendants = running->waits,
        .max_depth = (uint32_t)request->depth,
        .min_ns = request->min_ns,
        .size = request->last_size ? request->last_size : request->max_size,
        .keeps_last = request->last_size,
        .open_file = open_file,
        .context = request,
        .on_stop = on_stop,
        .on_end = cli_allow_interruption,
    };
    struct grapnel_error error;
    CLEANUP(record_result_free) struct record_result result;
    if (trace_record(&recording, &result, &error) != GRAPNEL_OK)
        return running_failed(&error);
    if (request->last_size &&
        output_write(&running->output, result.pid, record_write_kept, &result, &error) != GRAPNEL_OK) {
        cli_complain(&error);
        return EXIT_GRAPNEL_FAILED;
    }
    summarise(&running->output, result.pid);
    struct page page;
    page_open(&page, stderr);
    page_alive(&page, &result.alive);
    int own = running_status(result.wait_status);
    if (!result.has_agent)
        return own >= EXIT_NOT_FOUND ? own : EXIT_GRAPNEL_FAILED;
    return !trace_print_unmatched(stderr, &request->selection) || result.sink.failure ? EXIT_GRAPNEL_FAILED : own;
}

static bool copy_snapshot(FILE *stream, const void *fd)
{
    char buffer[1 << 16];
    ssize_t size = 0;
    for (off_t at = 0; (size = pread(*(const int *)fd, buffer, sizeof buffer, at)) > 0; at += size)
        fwrite(buffer, 1, (size_t)size, stream);
    return size == 0;
}

static int save_snapshot(struct request *request)
{
    struct grapnel_error error;
    struct output *output = &request->running.output;
    int pid = request->pid;
    AUTO_CLOSE int fd = -1;
    enum grapnel_status status = snapshot_fetch(pid, &fd, &error);
    CLEANUP(trace_close) struct trace trace;
    if (trace_open(&trace, dup(fd), "", NULL) == GRAPNEL_OK && trace.command.count)
        output->program = trace.command.items[0];
    if (status != GRAPNEL_OK || output_write(output, pid, copy_snapshot, &fd, &error) != GRAPNEL_OK) {
        cli_complain(&error);
        return EXIT_FAILURE;
    }
    summarise(output, pid);
    return 0;
}

/* Sets `*status` for a failure with -p. */
static enum grapnel_status check(struct request *request, int *status, struct grapnel_error *error)
{
    struct running *running = &request->running;
    bool has_program = running->command[0];
    *status = request->pid ? EXIT_USAGE : *status;
    if (has_program == (request->pid != 0))
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT,
                    has_program ? "-p cannot go with a program to run\n" : "no program to run\n",
                    has_program ? "give one or the other" : "give one, as in `grapnel trace -- ./app`");
    *status = request->pid ? EXIT_FAILURE : *status;
    TRY(output_prepare(&running->output, running->output_path ? running->output_path : DEFAULT_TRACE,
                       has_program ? running->command[0] : "trace", error));
    running->output.is_private = !running->output_path;
    return GRAPNEL_OK;
}

int command_trace(int count, char **arguments)
{
    static const struct running_command command = {"trace",      help, "grapnel trace -- ./app", formats, options,
                                                   apply_option, NULL};
    struct request request = {.max_size = DEFAULT_MAX_SIZE};
    struct grapnel_error error;
    int status = EXIT_GRAPNEL_FAILED;
    if (running_parse(&command, count, arguments, &request, &request.running, &status)) {
        if (check(&request, &status, &error) == GRAPNEL_OK)
            status = request.pid ? save_snapshot(&request) : record(&request);
        else
            cli_complain(&error);
    }
    selection_free(&request.selection);
    return status;
}
