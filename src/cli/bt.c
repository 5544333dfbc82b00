/* `grapnel bt`: reads a target or watches a program, delivers the stacks, and picks the exit status. */
#include "cli/bt_options.h"
#include "cli/cli.h"
#include "cli/target_signals.h"
#include "core/base/error.h"
#include "core/base/macros.h"
#include "outside/control/crash_watch.h"
#include "outside/report/progress.h"
#include "outside/report/run_report.h"
#include "outside/report/stack_formats.h"

#include <errno.h>
#include <unistd.h>

static void print_warnings(const struct stack_result *result)
{
    VECTOR_FOR_EACH (warning, &result->warnings)
        cli_warn(*warning);
}

static enum grapnel_status deliver(struct bt_request *request, const struct stack_result *result,
                                   struct grapnel_error *error)
{
    struct running *running = &request->running;
    report_writer *write = running->format->write;
    if (running->output_path) {
        running->output.program = result->name ? result->name : "";
        const struct target_options *target = &request->target;
        const char *inputs[] = {target->core, target->executable, target->vmlinux};
        for (size_t i = 0; i < LENGTH_OF(inputs); i++)
            TRY(output_spare(&running->output, result->pid, inputs[i], "a file that is being read", error));
        return output_write(&running->output, result->pid, write, result, error);
    }
    if (output_to_descriptor(STDOUT_FILENO, write, result))
        return GRAPNEL_OK;
    return FAIL(error, GRAPNEL_SYSTEM_ERROR, "cannot write the stacks: ", strerror(errno));
}

static int read_target(struct bt_request *request)
{
    /* Only a stub's target stays stopped if we die. */
    if (request->target.remote)
        request->target.interrupt_fd = target_signals_hold();
    struct grapnel_error error;
    struct target *target = NULL;
    struct stack_result result = {0};
    progress_show("reading the stacks");
    enum grapnel_status status = target_open(&request->target, &target, &error);
    if (status == GRAPNEL_OK)
        status = stack_result_take(target, target->threads.items, target->threads.count, &result, &error);
    /* Whoever reads our output may take their time. */
    if (target)
        target_let_go(target);
    progress_hide();
    target_signals_release();
    if (status == GRAPNEL_OK)
        status = deliver(request, &result, &error);
    print_warnings(&result);
    if (status != GRAPNEL_OK)
        cli_complain(&error);
    /* Exit frees the rest at once. Unmapping each file first would add a twentieth to a short run. */
    return status != GRAPNEL_OK || result.is_partial;
}

struct crashes {
    struct running *running;
    unsigned count;
    bool has_failed;
};

static bool deliver_crash(struct crashes *crashes, const struct stack_result *result)
{
    struct running running = *crashes->running;
    /* One file holds one report, and the first crash is usually the cause of the rest. */
    if (crashes->count++ && running.output_path && running.output.fd < 0 && !strstr(running.output_path, "%p")) {
        fputs("grapnel: another process crashed; with %p in its name, -o writes a file for each\n", stderr);
        fflush(stderr);
        return output_to_descriptor(STDERR_FILENO, stacks_write_text, result);
    }
    bool is_filed = false;
    running.output.program = result->name ? result->name : running.output.program;
    return running_deliver(&running, result->pid, result, &is_filed);
}

static void on_crash(struct target *target, const struct grapnel_error *problem, void *context)
{
    struct crashes *crashes = context;
    struct grapnel_error error;
    CLEANUP(stack_result_free) struct stack_result result = {0};
    if (!target)
        cli_complain(problem);
    else if (stack_result_take(target, target->threads.items, target->threads.count, &result, &error) != GRAPNEL_OK)
        cli_complain(&error);
    else
        crashes->has_failed |= !deliver_crash(crashes, &result);
    print_warnings(&result);
    fflush(stderr);
}

static int watch_command(struct bt_request *request)
{
    struct running *running = &request->running;
    struct crashes crashes = {.running = running};
    const struct crash_watch_options options = {running->command, running->waits, request->target, on_crash, &crashes};
    struct crash_watch_end end;
    struct grapnel_error error;
    if (crash_watch_run(&options, &end, &error) != GRAPNEL_OK)
        return running_failed(&error);
    cli_allow_interruption();
    /* So that the report of an earlier run is not taken for this one's. */
    if (!crashes.count && running->output_path)
        crashes.has_failed = !deliver_crash(&crashes, &(struct stack_result){.pid = end.pid});
    struct page page;
    page_open(&page, stderr);
    page_alive(&page, &end.alive);
    proc_list_free(&end.alive);
    return crashes.has_failed ? EXIT_GRAPNEL_FAILED : running_status(end.wait_status);
}

int command_bt(int count, char **arguments)
{
    struct bt_request request;
    int status = 0;
    if (!bt_prepare(count, arguments, &request, &status))
        return status;
    return request.running.command[0] ? watch_command(&request) : read_target(&request);
}
