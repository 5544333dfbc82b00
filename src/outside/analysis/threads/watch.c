#include "outside/analysis/threads/watch.h"

#include "core/base/error.h"
#include "outside/analysis/threads/sharing.h"
#include "outside/control/handout.h"
#include "outside/control/supervisor.h"
#include "outside/support/files.h"

#include <sys/wait.h>

static void list_alive(void *family, struct proc_list *list)
{
    family_list_alive(family, list);
}

static struct process_ending ending_of(const struct supervisor *supervisor)
{
    int status = supervisor->family.wait_status;
    if (!supervisor->family.has_ended)
        return (struct process_ending){.how = END_UNKNOWN};
    return WIFEXITED(status) ? (struct process_ending){.how = END_EXIT, .value = WEXITSTATUS(status)}
                             : (struct process_ending){.how = END_SIGNAL, .value = WTERMSIG(status)};
}

static enum grapnel_status run(const struct watch_options *options, struct supervisor *supervisor,
                               struct monitor *monitor, struct thread_result *result, struct grapnel_error *error)
{
    struct supervisor_options launch = {options->command, options->wait_for_descendants, TASK_THREADS,
                                        monitor->options->name != NULL, NULL};
    TRY(supervisor_start(supervisor, &launch, error));
    AUTO_CLOSE int listener = supervisor->wake_fd = handout_listen(THREADS_TOPIC);
    result->pid = supervisor->family.pid;
    monitor->collector.recording = supervisor->host.recording;
    monitor->list_alive = list_alive;
    monitor->context = &supervisor->family;

    /* Whatever goes wrong here, the program still needs its signals relayed until it ends. */
    enum grapnel_status status = GRAPNEL_OK;
    while (supervisor_wait(supervisor, status == GRAPNEL_OK ? monitor_milliseconds_to_wait(monitor) : -1)) {
        result->end = ending_of(supervisor);
        if (status == GRAPNEL_OK)
            status = monitor_turn(monitor, result, error);
        sharing_answer(listener, supervisor->host.memory_fd, monitor);
    }
    supervisor->wake_fd = -1;
    TRY(status);
    result->end = ending_of(supervisor);
    uint32_t last_serial = supervisor_settle(supervisor, &result->alive);
    TRY(monitor_turn(monitor, NULL, error));
    return monitor_take(monitor, &result->alive, last_serial, result, error);
}

enum grapnel_status threads_watch(const struct watch_options *options, const struct monitor_options *reports,
                                  struct grapnel_error *error)
{
    CLEANUP(monitor_close) struct monitor *monitor = NULL;
    TRY(monitor_open(reports, &monitor, error));
    CLEANUP(thread_result_free) struct thread_result result = {.command = options->command};
    struct supervisor supervisor;
    enum grapnel_status status = run(options, &supervisor, monitor, &result, error);
    supervisor_close(&supervisor);
    TRY(status);
    options->on_end();
    return monitor_report(monitor, &result, error);
}
