#include "outside/analysis/threads/attached.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/system.h"
#include "outside/control/attach.h"

/* Only the process itself is recorded, and not its children. */
static void list_process(void *attachment, struct proc_list *list)
{
    const struct attachment *attached = attachment;
    *list = (struct proc_list){0};
    struct proc_process process;
    if (!attached->has_ended && proc_process_read(attached->pid, &process) && process.is_alive)
        (void)VECTOR_ADD(&list->processes, process);
}

static enum grapnel_status record(struct attachment *attachment, struct monitor *monitor, uint64_t duration_ms,
                                  const struct thread_result *heading, struct grapnel_error *error)
{
    CLEANUP(proc_list_free) struct proc_list alive;
    list_process(attachment, &alive);
    if (alive.processes.count && !task_stats_read(alive.processes.items, &monitor->earlier))
        return FAIL_NO_MEMORY(error);
    TRY(collector_note_descendants(&monitor->collector, attachment->pid, error));
    monitor->collector.recording = attachment->host.recording;
    monitor->collector.modules.root_pid = attachment->pid;
    monitor->list_alive = list_process;
    monitor->context = attachment;
    monitor->stop_hook = attachment_stop_hook(attachment);
    uint64_t deadline = system_milliseconds() + duration_ms;
    for (uint64_t now;
         !attachment->has_ended && !attachment->ending_signal && (now = system_milliseconds()) < deadline;) {
        attachment_serve(attachment, (int)LESSER(deadline - now, (uint64_t)monitor_milliseconds_to_wait(monitor)));
        TRY(monitor_turn(monitor, heading, error));
    }
    return GRAPNEL_OK;
}

static enum grapnel_status attach(struct attachment *attachment, struct monitor *monitor,
                                  const struct attach_options *options, struct thread_result *result,
                                  struct grapnel_error *error)
{
    TRY(attachment_begin(attachment, result->pid, monitor->options->name != NULL, error));
    TRY(record(attachment, monitor, options->duration_ms, result, error));
    struct grapnel_error warning;
    if (attachment_end(attachment, &warning) != GRAPNEL_OK)
        options->on_warning(&warning);
    CLEANUP(proc_list_free) struct proc_list alive;
    list_process(attachment, &alive);
    return monitor_take(monitor, &alive, 0, result, error);
}

enum grapnel_status threads_attach(const struct inspected *inspected, const struct attach_options *options,
                                   const struct monitor_options *reports, struct grapnel_error *error)
{
    CLEANUP(monitor_close) struct monitor *monitor = NULL;
    TRY(monitor_open(reports, &monitor, error));
    CLEANUP(thread_result_free)
    struct thread_result result = {.command = inspected->command, .pid = inspected->pid, .is_attached = true};
    struct attachment attachment;
    enum grapnel_status status = attach(&attachment, monitor, options, &result, error);
    attachment_close(&attachment);
    TRY(status);
    return monitor_report(monitor, &result, error);
}
