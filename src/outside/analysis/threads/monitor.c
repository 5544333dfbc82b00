#include "outside/analysis/threads/monitor.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/system.h"
#include "outside/analysis/threads/naming.h"
#include "outside/analysis/threads/snapshot.h"

enum {
    SHORTEST_SAMPLE_PERIOD_MS = 100,
    SAMPLES_PER_AGE = 32,
    PERIOD_PER_COST = 50 /* so sampling takes at most 2% of a CPU */
};

enum grapnel_status monitor_open(const struct monitor_options *options, struct monitor **opened,
                                 struct grapnel_error *error)
{
    struct monitor *monitor = *opened = calloc(1, sizeof *monitor);
    if (!monitor)
        return FAIL_NO_MEMORY(error);
    monitor->options = options;
    monitor->started = monitor->collector.sampled_at = system_milliseconds();
    monitor->next_sample = monitor->started + SHORTEST_SAMPLE_PERIOD_MS;
    monitor->next_report = options->interval_ms ? monitor->started + options->interval_ms : UINT64_MAX;
    monitor->collector.name = options->name ? &monitor->name : NULL;
    monitor->collector.keeps_clean_processes = options->name_every_site;
    return options->name ? pattern_compile(&monitor->name, options->name, error) : GRAPNEL_OK;
}

void monitor_close(struct monitor **monitor)
{
    if (!*monitor)
        return;
    collector_free(&(*monitor)->collector);
    task_stats_free(&(*monitor)->earlier);
    pattern_free(&(*monitor)->name);
    free(*monitor);
    *monitor = NULL;
}

static enum grapnel_status report_failure(struct monitor *monitor, uint32_t chunk, enum failure_class kind,
                                          struct grapnel_error *error)
{
    struct follower *follower = collector_follower(&monitor->collector, chunk);
    if (!follower)
        return FAIL_NO_MEMORY(error);
    struct process_row *row = follower_row(follower);
    struct failure_row *failure = &row->failures[kind];
    CLEANUP(proc_list_free) struct proc_list alive;
    monitor->list_alive(monitor->context, &alive);
    const struct proc_process *live = proc_list_find(&alive, row->pid);
    if (live && kind == FAILURE_OF_RESOURCES)
        follower->limits[kind] = limit_reached(live, failure->stack_size);

    /* Every thread holds its share of the limit, whatever its name. */
    const struct pattern *name = follower->name;
    follower->name = NULL;
    CLEANUP(arena_free) struct arena arena = {0};
    CLEANUP(process_release) struct process process = {0};
    enum grapnel_status status = snapshot_process(follower, NULL, &monitor->collector.modules, &arena, &process, error);
    follower->name = name;
    failure->state = FAILURE_SEEN;
    system_wake(&failure->state);

    TRY(status);
    TRY(process_name_sites(&process, &monitor->collector.modules, false, error));
    process_sort_sites(&process);
    if (monitor->options->on_failure)
        monitor->options->on_failure(&process, &process.failures[kind]);
    return GRAPNEL_OK;
}

static enum grapnel_status answer_doorbell(struct monitor *monitor, struct grapnel_error *error)
{
    struct recording *recording = monitor->collector.recording;
    for (uint32_t chunk = 0; (chunk = recording_next(recording, chunk, CHUNK_PROCESS));) {
        const struct process_row *row = recording_chunk(recording, chunk);
        for (enum failure_class kind = 0; kind < FAILURE_CLASS_COUNT; kind++)
            if (row->failures[kind].state == FAILURE_POSTED)
                TRY(report_failure(monitor, chunk, kind, error));
    }
    return collector_catch_up(&monitor->collector, error);
}

static enum grapnel_status take_sample(struct monitor *monitor, uint64_t now, struct grapnel_error *error)
{
    TRY(collector_sample(&monitor->collector, now, error));
    uint64_t period = GREATER((now - monitor->started) / SAMPLES_PER_AGE, (uint64_t)SHORTEST_SAMPLE_PERIOD_MS);
    uint64_t cost = system_milliseconds() - now;
    monitor->next_sample = now + GREATER(LESSER(period, (uint64_t)LONGEST_SAMPLE_PERIOD_MS), cost * PERIOD_PER_COST);
    return GRAPNEL_OK;
}

static enum grapnel_status report_meanwhile(struct monitor *monitor, const struct thread_result *heading,
                                            struct grapnel_error *error)
{
    CLEANUP(proc_list_free) struct proc_list alive;
    monitor->list_alive(monitor->context, &alive);
    CLEANUP(thread_result_free) struct thread_result result = *heading;
    result.is_interim = true;
    TRY(monitor_take(monitor, &alive, 0, &result, error));
    TRY(monitor_report(monitor, &result, error));
    /* One that took longer than the interval still leaves time for the rest. */
    uint64_t interval = monitor->options->interval_ms;
    monitor->next_report = GREATER(monitor->next_report + interval, system_milliseconds() + interval / 2);
    return GRAPNEL_OK;
}

int monitor_milliseconds_to_wait(const struct monitor *monitor)
{
    uint64_t next = LESSER(monitor->next_sample, monitor->next_report);
    return (int)(next - LESSER(next, system_milliseconds()));
}

enum grapnel_status monitor_turn(struct monitor *monitor, const struct thread_result *heading,
                                 struct grapnel_error *error)
{
    TRY(answer_doorbell(monitor, error));
    uint64_t now = system_milliseconds();
    if (heading && now >= monitor->next_sample)
        TRY(take_sample(monitor, now, error));
    return heading && now >= monitor->next_report ? report_meanwhile(monitor, heading, error) : GRAPNEL_OK;
}

enum grapnel_status monitor_take(struct monitor *monitor, const struct proc_list *alive, uint32_t last_serial,
                                 struct thread_result *result, struct grapnel_error *error)
{
    const struct monitor_options *options = monitor->options;
    result->name = options->name;
    result->started = monitor->started;
    result->taken = system_milliseconds();
    result->suppressions = options->suppressions;
    TRY(collector_take_all(&monitor->collector, alive, last_serial, result, error));
    struct vitals_options vitals = {monitor->collector.name, options->takes_stacks,
                                    result->is_attached ? &monitor->earlier : NULL, monitor->stop_hook};
    VECTOR_FOR_EACH (process, &result->processes)
        if ((*process)->is_alive && ((*process)->has_agent || (*process)->is_only_listed))
            TRY(vitals_add(*process, &vitals, &result->arena, error));
    return GRAPNEL_OK;
}

enum grapnel_status monitor_report(struct monitor *monitor, struct thread_result *result, struct grapnel_error *error)
{
    const struct monitor_options *options = monitor->options;
    VECTOR_FOR_EACH (entry, &result->processes) {
        struct process *process = *entry;
        TRY(process_name_sites(process, &monitor->collector.modules, options->name_every_site, error));
        if (process->is_alive)
            vitals_add_outlook(process);
        if (options->suppressions)
            suppressions_apply(options->suppressions, process);
        if (options->baseline && !baseline_compare(options->baseline, process))
            return FAIL_NO_MEMORY(error);
        process_sort_sites(process);
    }
    if (options->on_report)
        options->on_report(options->context, result);
    return GRAPNEL_OK;
}
