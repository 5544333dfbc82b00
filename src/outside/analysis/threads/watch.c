#include "outside/analysis/threads/watch.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/system.h"
#include "outside/analysis/threads/collector.h"
#include "outside/analysis/threads/naming.h"
#include "outside/analysis/threads/snapshot.h"
#include "outside/control/supervisor.h"

#include <sys/wait.h>

struct watch {
    const struct watch_options *options;
    struct pattern name;
    struct supervisor supervisor;
    struct collector collector;
};

static enum grapnel_status report_failure(struct watch *watch, uint32_t chunk, enum failure_class kind,
                                          struct grapnel_error *error)
{
    struct follower *follower = collector_follower(&watch->collector, chunk);
    if (!follower)
        return FAIL_NO_MEMORY(error);
    struct process_row *row = follower_row(follower);
    struct failure_row *failure = &row->failures[kind];
    CLEANUP(proc_list_free) struct proc_list alive;
    supervisor_list_alive(&watch->supervisor, &alive);
    const struct proc_process *live = proc_list_find(&alive, row->pid);
    if (live && kind == FAILURE_OF_RESOURCES)
        follower->limits[kind] = limit_reached(live, failure->stack_size);

    /* Every thread holds its share of the limit, whatever its name. */
    const struct pattern *name = follower->name;
    follower->name = NULL;
    CLEANUP(arena_free) struct arena arena = {0};
    CLEANUP(process_release) struct process process = {0};
    enum grapnel_status status =
        snapshot_process(follower, NULL, &watch->collector.result->modules, &arena, &process, error);
    follower->name = name;
    failure->state = FAILURE_SEEN;
    system_wake(&failure->state);

    TRY(status);
    TRY(process_name_sites(&process, &watch->collector.result->modules, false, error));
    watch->options->on_failure(&process, &process.failures[kind]);
    return GRAPNEL_OK;
}

static enum grapnel_status answer_doorbell(struct watch *watch, struct grapnel_error *error)
{
    struct recording *recording = watch->collector.recording;
    for (uint32_t chunk = 0; (chunk = recording_next(recording, chunk, CHUNK_PROCESS));) {
        const struct process_row *row = recording_chunk(recording, chunk);
        for (enum failure_class kind = 0; kind < FAILURE_CLASS_COUNT; kind++)
            if (row->failures[kind].state == FAILURE_POSTED)
                TRY(report_failure(watch, chunk, kind, error));
    }
    return collector_catch_up(&watch->collector, error);
}

static enum grapnel_status finish(struct watch *watch, struct thread_result *result, struct grapnel_error *error)
{
    int status = watch->supervisor.wait_status;
    result->end = WIFEXITED(status) ? (struct process_ending){.how = END_EXIT, .value = WEXITSTATUS(status)}
                                    : (struct process_ending){.how = END_SIGNAL, .value = WTERMSIG(status)};
    uint32_t last_serial = supervisor_settle(&watch->supervisor, &result->alive);
    TRY(answer_doorbell(watch, error));
    return collector_finish(&watch->collector, last_serial, error);
}

static enum grapnel_status run(struct watch *watch, struct thread_result *result, struct grapnel_error *error)
{
    const struct watch_options *options = watch->options;
    struct supervisor_options launch = {options->command, options->wait_for_descendants, TASK_THREADS,
                                        options->name != NULL, NULL};
    TRY(supervisor_start(&watch->supervisor, &launch, error));
    result->pid = watch->supervisor.pid;
    watch->collector.recording = watch->supervisor.host.recording;
    watch->collector.name = options->name ? &watch->name : NULL;
    watch->collector.result = result;
    watch->collector.keeps_clean_processes = options->name_every_site;

    /* Whatever goes wrong here, the program still needs its signals relayed until it ends. */
    enum grapnel_status status = GRAPNEL_OK;
    while (supervisor_wait(&watch->supervisor, -1))
        if (status == GRAPNEL_OK)
            status = answer_doorbell(watch, error);
    return status == GRAPNEL_OK ? finish(watch, result, error) : status;
}

enum grapnel_status threads_watch(const struct watch_options *options, struct thread_result *result,
                                  struct grapnel_error *error)
{
    *result = (struct thread_result){.command = options->command, .name = options->name};
    struct watch *watch = calloc(1, sizeof *watch);
    if (!watch)
        return FAIL_NO_MEMORY(error);
    watch->options = options;
    enum grapnel_status status = options->name ? pattern_compile(&watch->name, options->name, error) : GRAPNEL_OK;
    if (status == GRAPNEL_OK) {
        status = run(watch, result, error);
        supervisor_close(&watch->supervisor);
    }
    collector_free(&watch->collector);
    pattern_free(&watch->name);
    free(watch);
    TRY(status);
    options->on_end();
    VECTOR_FOR_EACH (process, &result->processes)
        TRY(process_name_sites(*process, &result->modules, options->name_every_site, error));
    return GRAPNEL_OK;
}
