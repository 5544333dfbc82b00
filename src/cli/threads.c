/* `grapnel threads`: where its reports go, and its exit status. */
#include "cli/cli.h"
#include "cli/threads_options.h"
#include "core/base/error.h"
#include "core/base/macros.h"
#include "outside/analysis/threads/attached.h"
#include "outside/analysis/threads/watch.h"
#include "outside/report/progress.h"
#include "outside/report/threads_formats.h"
#include "outside/support/files.h"

#include <unistd.h>

static void on_failure(const struct process *process, const struct creation_failure *failure)
{
    threads_print_failure(stderr, process, failure);
    fflush(stderr);
}

static int exit_status(const struct threads_request *request, const struct thread_result *result)
{
    int own = request->pid ? 0 : result->end.value + (result->end.how == END_SIGNAL ? EXIT_SIGNAL_BASE : 0);
    /* A program that the loader could not load, or that was killed first, never ran: its status says more. */
    bool never_ran = own == EXIT_NOT_FOUND || result->end.how == END_SIGNAL;
    if (!request->pid && !result->processes.items[0]->has_agent)
        return never_ran ? own : EXIT_GRAPNEL_FAILED;
    enum gate_verdict verdict = gates_judge(&request->gates, result);
    return verdict == GATES_BLIND ? EXIT_GRAPNEL_FAILED : verdict == GATES_FAIL && own == 0 ? EXIT_GATE_FAILED : own;
}

static void on_report(void *context, const struct thread_result *result)
{
    struct threads_request *request = context;
    struct running *running = &request->running;
    bool is_filed = false;
    bool is_delivered = running_deliver(running, result->pid, result, &is_filed);
    bool is_text = running->format->write == threads_write_text;
    bool is_on_screen = !is_filed || (request->pid && strcmp(running->output_path, "-") == 0);
    if (result->is_interim) {
        if (is_text && is_on_screen)
            fputc('\n', stderr);
        fflush(stderr);
        return;
    }
    if (!is_on_screen || (!is_text && running->format->write != threads_write_json))
        threads_print_blind_spots(stderr, result);
    threads_print_unused_suppressions(stderr, result);
    threads_print_gates(stderr, &request->gates, result);
    request->status = is_delivered ? exit_status(request, result) : request->pid ? EXIT_FAILURE : EXIT_GRAPNEL_FAILED;
}

static enum grapnel_status prepare_output(struct threads_request *request, const char *program, int pid,
                                          struct grapnel_error *error)
{
    struct running *running = &request->running;
    if (!running->output_path)
        return GRAPNEL_OK;
    TRY(output_prepare(&running->output, running->output_path, program, error));
    VECTOR_FOR_EACH (input, &request->inputs)
        TRY(output_spare(&running->output, pid, *input, "the baseline or the suppressions", error));
    return GRAPNEL_OK;
}

static int run_command(struct threads_request *request)
{
    struct running *running = &request->running;
    struct grapnel_error error;
    if (prepare_output(request, running->command[0], 0, &error) != GRAPNEL_OK) {
        cli_complain(&error);
        return EXIT_GRAPNEL_FAILED;
    }
    struct watch_options watch = {running->command, running->waits, cli_allow_interruption};
    return threads_watch(&watch, &request->reports, &error) == GRAPNEL_OK ? request->status : running_failed(&error);
}

static enum grapnel_status inspect_process(struct threads_request *request, struct grapnel_error *error)
{
    struct running *running = &request->running;
    CLEANUP(inspected_free) struct inspected inspected;
    TRY(inspected_find(request->pid, &inspected, error));
    char executable[32];
    snprintf(executable, sizeof executable, "/proc/%d/exe", inspected.pid);
    if (request->duration_ms && file_is_same(executable, "/proc/self/exe"))
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT,
                    "that process is grapnel itself, or runs under the same emulator\n",
                    "leave out --duration for a snapshot of what it runs");
    running->output_path = running->output_path ? running->output_path : "-";
    TRY(prepare_output(request, inspected.command[0], inspected.pid, error));
    if (getsid(inspected.pid) != getsid(0)) /* or it may be writing to this terminal */
        progress_show(request->duration_ms ? "recording" : "taking a snapshot");
    if (request->duration_ms)
        return threads_attach(&inspected, &(struct attach_options){request->duration_ms, cli_complain},
                              &request->reports, error);
    return threads_snapshot(&inspected, &request->reports, error);
}

int command_threads(int count, char **arguments)
{
    CLEANUP(threads_request_free) struct threads_request request;
    if (!threads_request_read(count, arguments, &request))
        return request.status;
    request.reports.on_failure = on_failure;
    request.reports.on_report = on_report;
    request.reports.context = &request;
    if (!request.pid)
        return run_command(&request);
    struct grapnel_error error;
    if (inspect_process(&request, &error) == GRAPNEL_OK)
        return request.status;
    cli_complain(&error);
    return EXIT_FAILURE;
}
