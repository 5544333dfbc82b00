#include "outside/analysis/threads/runtimes.h"
#include "outside/analysis/threads/suppressions.h"
#include "outside/report/run_report.h"
#include "outside/report/safe_text.h"
#include "outside/report/threads_formats.h"

#include <inttypes.h>

static json_t *end_object(struct process_ending end)
{
    if (end.how == END_EXEC)
        return json_pack("{so}", "exec", safe_json(end.path));
    return end.how == END_UNKNOWN ? json_null()
                                  : json_pack("{si}", end.how == END_EXIT ? "exit_code" : "signal", end.value);
}

static json_t *seconds_of(uint64_t milliseconds)
{
    return json_real((double)milliseconds / 1000);
}

static json_t *count_if(bool is_known, uint64_t count)
{
    return is_known ? json_integer((json_int_t)count) : json_null();
}

// clang-format off
static json_t *thread_members(const struct process *process, const struct site *site,
                              const struct leaked_thread *thread)
{
    return json_pack("{si so ss so so so sb}",
        "tid", thread->tid,
        "name", safe_json(thread->name),
        "state", thread->is_running ? "running" : "unjoined",
        "detached", site->is_found ? json_null() : json_boolean(thread->is_detached),
        "stack_size", count_if(!site->is_found, thread->stack_size),
        "cpu_ms", count_if(process->is_alive && thread->is_running, thread->cpu_ms),
        "in_unloaded_library", thread->is_in_unloaded_code);
}

static json_t *trend_object(const struct trend *trend)
{
    return trend->kind == TREND_UNKNOWN ? json_null() : json_pack("{ss sf so}",
        "kind", trend_name(trend->kind),
        "per_second", trend->per_second,
        "seconds", seconds_of(trend->span_ms));
}

json_t *threads_json_history(const struct thread_result *result, const struct site *site)
{
    json_t *samples = json_array();
    for (size_t i = 0; i < site->sample_count; i++)
        json_array_append_new(samples, json_pack("{so sI sI}",
            "seconds", seconds_of(site->samples[i].time - result->started),
            "held", (json_int_t)site->samples[i].held,
            "created", (json_int_t)site->samples[i].created));
    return samples;
}

static json_t *site_members(const struct thread_result *result, const struct site *site)
{
    const struct site_comparison *comparison = &site->comparison;
    return json_pack("{so sb sI sI sI sI sb sb ss? so so so so}",
        "id", json_sprintf("%016" PRIx64, site->id),
        "runtime", site->runtime != NULL,
        "created", (json_int_t)site->counts.created,
        "running", (json_int_t)site->counts.running,
        "unjoined", (json_int_t)site->counts.unjoined,
        "suppressed", (json_int_t)site->suppressed,
        "has_creator", !site->is_found,
        "stack_truncated", site->is_truncated,
        "missing_managed_stack", site_missing_language(site),
        "pool", safe_json(site->pool),
        "baseline", !comparison->is_made ? json_null() : json_pack("{so sI sb}",
            "before", count_if(!comparison->is_new, comparison->before),
            "now", (json_int_t)comparison->now,
            "exceeded", site_is_beyond_baseline(site)),
        "trend", trend_object(&site->trend),
        "history", threads_json_history(result, site));
}

static json_t *limit_object(const struct limit *limit)
{
    return !limit->name ? json_null() : json_pack("{ss ss so sI}",
        "name", limit->name,
        "unit", limit->unit,
        "used", count_if(limit->used, limit->used),
        "maximum", (json_int_t)limit->maximum);
}

static json_t *managed_frame_object(const struct managed_frame *frame)
{
    return json_pack("{sn sn sn sn so sn so so sb}",
        "address", "module", "module_offset", "build_id",
        "function", safe_json(frame->function),
        "function_offset",
        "file", safe_json(frame->file),
        "line", frame->line ? json_integer(frame->line) : json_null(),
        "inlined", false);
}

static json_t *process_members(const struct process *process)
{
    return json_pack("{si so so sb so sI sI sI sI sI sI sI so so}",
        "pid", process->pid,
        "executable", safe_json(process->executable),
        "end", end_object(process->end),
        "observed", process->unobserved_because == NULL,
        "unobserved_because", safe_json(process->unobserved_because),
        "created", (json_int_t)process->counts.created,
        "running", (json_int_t)process->counts.running,
        "unjoined", (json_int_t)process->counts.unjoined,
        "peak", (json_int_t)process->peak,
        "failed_creates", (json_int_t)process->failed_creates,
        "dropped", (json_int_t)process->dropped,
        "suppressed", (json_int_t)process->suppressed,
        "no_stacks_because", safe_json(process->no_stacks_because),
        "outlook", !process->outlook.limit.name ? json_null() : json_pack("{so sf}",
            "limit", limit_object(&process->outlook.limit),
            "seconds", process->outlook.seconds));
}

static json_t *failure_members(const struct creation_failure *failure)
{
    return json_pack("{ss? sI so}",
        "error", strerrorname_np(failure->error),
        "stack_size", (json_int_t)failure->stack_size,
        "limit", limit_object(&failure->limit));
}
// clang-format on

static void write_stack(struct json_stream *json, const struct site *site)
{
    json_stream_open_array(json, "stack");
    for (size_t i = 0; site && i < site->depth; i++)
        json_stream_frames(json, NULL, &site->stack[i]);
    json_stream_close_array(json);
}

static void write_thread(struct json_stream *json, json_t *members, const struct thread_stack *now)
{
    json_stream_open_object(json, members);
    if (now) {
        json_stream_value(json, "system_call", safe_json(now->thread->system_call));
        json_stream_value(json, "stopped_because", safe_json(now->group->stopped_because));
        json_stream_open_array(json, "current_stack");
        for (size_t i = 0; i < now->group->frame_count; i++)
            json_stream_frames(json, NULL, now->group->frames[i]);
        json_stream_close_array(json);
    }
    json_stream_close_object(json);
}

static void write_site(struct json_stream *json, const struct thread_result *result, const struct process *process,
                       const struct site *site)
{
    json_stream_open_object(json, site_members(result, site));
    if (site->is_found && !site->routine.address)
        json_stream_value(json, "start_routine", json_null());
    else
        json_stream_frames(json, "start_routine", &site->routine);
    write_stack(json, site);
    json_stream_open_array(json, "managed_stack");
    for (size_t i = 0; i < site->managed_depth; i++)
        json_stream_value(json, NULL, managed_frame_object(&site->managed_stack[i]));
    json_stream_close_array(json);
    json_stream_open_array(json, "threads");
    VECTOR_FOR_EACH (thread, &site->threads)
        write_thread(json, thread_members(process, site, thread), thread->now);
    json_stream_close_array(json);
    json_stream_close_object(json);
}

static void write_process(struct json_stream *json, const struct thread_result *result, const struct process *process)
{
    json_stream_open_object(json, process_members(process));
    json_stream_open_array(json, "failures");
    for (size_t i = 0; i < FAILURE_CLASS_COUNT; i++) {
        if (!process->failures[i].error)
            continue;
        json_stream_open_object(json, failure_members(&process->failures[i]));
        write_stack(json, process->failures[i].site);
        json_stream_close_object(json);
    }
    json_stream_close_array(json);
    json_stream_open_array(json, "sites");
    VECTOR_FOR_EACH (site, &process->sites)
        write_site(json, result, process, *site);
    json_stream_close_array(json);
    json_stream_close_object(json);
}

static void write_surroundings(struct json_stream *json, const struct thread_result *result)
{
    json_stream_run(json, result->command, &result->alive);
    json_stream_value(json, "end", end_object(result->end));
    json_stream_value(json, "dropped", json_integer((json_int_t)result->lost));
    json_stream_value(json, "final", json_boolean(!result->is_interim));
    json_stream_value(json, "seconds", seconds_of(result->taken - result->started));
    json_stream_open_array(json, "unused_suppressions");
    for (size_t i = 0; result->suppressions && i < result->suppressions->rules.count; i++) {
        const struct suppression *rule = result->suppressions->rules.items[i];
        if (!rule->is_used)
            json_stream_value(json, NULL,
                              json_pack("{so sI so}", "file", safe_json(rule->path), "line", (json_int_t)rule->line,
                                        "pattern", safe_json(rule->text)));
    }
    json_stream_close_array(json);
    json_stream_open_array(json, "unnamed_modules");
    VECTOR_FOR_EACH (module, &result->modules->modules)
        if ((*module)->is_lost)
            json_stream_value(json, NULL, safe_json((*module)->path));
    json_stream_close_array(json);
}

bool threads_write_json(FILE *stream, const void *thread_result)
{
    const struct thread_result *result = thread_result;
    struct json_stream json = {.stream = stream, .has_lasting_frames = true};
    json_stream_open_object(&json, json_pack("{si}", "version", THREADS_FORMAT_VERSION));
    write_surroundings(&json, result);
    json_stream_open_array(&json, "processes");
    VECTOR_FOR_EACH (process, &result->processes)
        write_process(&json, result, *process);
    json_stream_close_array(&json);
    json_stream_close_object(&json);
    return json_stream_finish(&json);
}
