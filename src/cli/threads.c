/* `grapnel threads`: its options, and its exit status. */
#include "cli/cli.h"
#include "core/base/error.h"
#include "core/base/macros.h"
#include "outside/analysis/threads/watch.h"
#include "outside/report/threads_formats.h"

#include <errno.h>
#include <getopt.h>
#include <unistd.h>

#define SEE_HELP "see `grapnel threads --help`"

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

static const struct format {
    const char *name;
    report_writer *write;
    bool names_every_site;
    bool tells_blind_spots;
} formats[] = {
    {"text", threads_write_text, false, true},
    {"json", threads_write_json, true, true},
    {"matrix", threads_write_matrix, false, false},
};

struct request {
    struct watch_options watch;
    struct gates gates;
    const struct format *format;
    const char *output_path;
    bool wants_help;
};

static const struct format *format_named(const char *name)
{
    for (size_t i = 0; i < LENGTH_OF(formats); i++)
        if (strcasecmp(name, formats[i].name) == 0)
            return &formats[i];
    return NULL;
}

static enum grapnel_status parse_max_running(const char *text, struct gates *gates, struct grapnel_error *error)
{
    char *end = NULL;
    errno = 0;
    gates->max_running = strtoull(text, &end, 10);
    gates->has_max_running = true;
    if (end == text || *end || errno || strchr(text, '-'))
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "--max-running got '", text, "', which is not a count\n",
                    "give a whole number, 0 or more");
    return GRAPNEL_OK;
}

enum {
    OPTION_NAME = 256,
    OPTION_CHECK,
    OPTION_MAX_RUNNING,
    OPTION_WAIT,
    OPTION_FORMAT
};

static enum grapnel_status apply_option(int option, const char *word, struct request *request,
                                        struct grapnel_error *error)
{
    switch (option) {
    case OPTION_NAME:
        if (request->watch.name)
            return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "--name is given twice\n",
                        "use one pattern, as in 're:^(a|b)$'");
        request->watch.name = optarg;
        return GRAPNEL_OK;
    case OPTION_CHECK:
        request->gates.check = true;
        return GRAPNEL_OK;
    case OPTION_MAX_RUNNING:
        return parse_max_running(optarg, &request->gates, error);
    case OPTION_WAIT:
        request->watch.wait_for_descendants = true;
        return GRAPNEL_OK;
    case OPTION_FORMAT:
        request->format = format_named(optarg);
        return request->format ? GRAPNEL_OK
                               : FAIL(error, GRAPNEL_INVALID_ARGUMENT, "there is no format '", optarg, "'\n",
                                      "choose text, json or matrix");
    case 'o':
        request->output_path = optarg;
        return GRAPNEL_OK;
    case 'h':
        request->wants_help = true;
        return GRAPNEL_OK;
    case ':':
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, word, " needs a value\n", SEE_HELP);
    default:
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "unknown option ", word, "\n", SEE_HELP);
    }
}

static enum grapnel_status parse(int count, char **arguments, struct request *request, struct grapnel_error *error)
{
    static const struct option options[] = {
        {"name", required_argument, NULL, OPTION_NAME},
        {"check", no_argument, NULL, OPTION_CHECK},
        {"max-running", required_argument, NULL, OPTION_MAX_RUNNING},
        {"wait", no_argument, NULL, OPTION_WAIT},
        {"format", required_argument, NULL, OPTION_FORMAT},
        {"output", required_argument, NULL, 'o'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int at = optind, option; (option = getopt_long(count, arguments, "+:o:h", options, NULL)) != -1; at = optind) {
        /* A forgotten value would otherwise swallow the separator. */
        bool took_separator = at + 1 < count && optarg == arguments[at + 1] && strcmp(arguments[at + 1], "--") == 0;
        TRY(apply_option(took_separator ? ':' : option, arguments[at], request, error));
    }
    request->watch.command = arguments + optind;
    if (optind == count && !request->wants_help)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "no program to run\n",
                    "give one, as in `grapnel threads -- ./app`");

    const char *extension = request->output_path ? strrchr(request->output_path, '.') : NULL;
    if (!request->format && extension)
        request->format = format_named(extension + 1);
    if (!request->format)
        request->format = &formats[0];
    request->watch.name_every_site = request->format->names_every_site;
    return GRAPNEL_OK;
}

static void on_failure(const struct process *process, const struct creation_failure *failure)
{
    threads_print_failure(stderr, process, failure);
    fflush(stderr);
}

/* False if it did not go where it was asked to. It is on stderr then, so that the run is not lost. */
static bool deliver(const struct request *request, struct output *output, const struct thread_result *result)
{
    struct grapnel_error error;
    const struct format *format = request->format;
    bool is_filed =
        request->output_path && output_write(output, result->pid, format->write, result, &error) == GRAPNEL_OK;
    bool is_printed = !is_filed && output_to_descriptor(STDERR_FILENO, format->write, result);
    if (request->output_path && !is_filed)
        cli_complain(&error);
    if (is_filed || !format->tells_blind_spots)
        threads_print_blind_spots(stderr, result);
    return request->output_path ? is_filed : is_printed;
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
    struct output output;
    struct grapnel_error error;
    enum grapnel_status status = parse(count, arguments, &request, &error);
    if (status == GRAPNEL_OK && request.wants_help)
        return fputs(help, stdout) < 0;
    if (status == GRAPNEL_OK && request.output_path)
        status = output_prepare(&output, request.output_path, request.watch.command[0], &error);
    if (status != GRAPNEL_OK) {
        cli_complain(&error);
        return EXIT_GRAPNEL_FAILED;
    }

    CLEANUP(thread_result_free) struct thread_result result;
    status = threads_watch(&request.watch, &result, &error);
    if (status != GRAPNEL_OK) {
        cli_complain(&error);
        return status == GRAPNEL_NOT_FOUND ? EXIT_NOT_FOUND
               : status == GRAPNEL_DENIED  ? EXIT_CANNOT_RUN
                                           : EXIT_GRAPNEL_FAILED;
    }
    bool is_delivered = deliver(&request, &output, &result);
    threads_print_gates(stderr, &request.gates, &result);
    return is_delivered ? exit_status(&request, &result) : EXIT_GRAPNEL_FAILED;
}
