#include "outside/report/run_report.h"
#include "outside/report/safe_text.h"
#include "outside/report/threads_formats.h"

#include <inttypes.h>

enum {
    FORMAT_VERSION = 1
};

static json_t *end_object(struct process_ending end)
{
    if (end.how == END_EXEC)
        return json_pack("{so}", "exec", safe_json(end.path));
    return end.how == END_UNKNOWN ? json_null()
                                  : json_pack("{si}", end.how == END_EXIT ? "exit_code" : "signal", end.value);
}

// clang-format off
static json_t *thread_object(const struct leaked_thread *thread)
{
    return json_pack("{si so ss sb sI}",
        "tid", thread->tid,
        "name", safe_json(thread->name),
        "state", thread->is_running ? "running" : "unjoined",
        "detached", thread->is_detached,
        "stack_size", (json_int_t)thread->stack_size);
}

static json_t *site_members(const struct site *site)
{
    return json_pack("{so sb sI sI sI sb}",
        "id", json_sprintf("%016" PRIx64, site->id),
        "runtime", site->runtime != NULL,
        "created", (json_int_t)site->counts.created,
        "running", (json_int_t)site->counts.running,
        "unjoined", (json_int_t)site->counts.unjoined,
        "stack_truncated", site->is_truncated);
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
    return json_pack("{si so so sb so sI sI sI sI sI sI}",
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
        "dropped", (json_int_t)process->dropped);
}

static json_t *failure_members(const struct creation_failure *failure)
{
    const struct limit *limit = &failure->limit;
    return json_pack("{ss? sI so}",
        "error", strerrorname_np(failure->error),
        "stack_size", (json_int_t)failure->stack_size,
        "limit", !limit->name ? json_null() : json_pack("{ss ss so sI}",
            "name", limit->name,
            "unit", limit->unit,
            "used", limit->used ? json_integer((json_int_t)limit->used) : json_null(),
            "maximum", (json_int_t)limit->maximum));
}
// clang-format on

static void write_stack(struct json_stream *json, const struct site *site)
{
    json_stream_open_array(json, "stack");
    for (size_t i = 0; site && i < site->depth; i++)
        json_stream_frames(json, NULL, &site->stack[i]);
    json_stream_close_array(json);
}

static void write_site(struct json_stream *json, const struct site *site)
{
    json_stream_open_object(json, site_members(site));
    json_stream_frames(json, "start_routine", &site->routine);
    write_stack(json, site);
    json_stream_open_array(json, "managed_stack");
    for (size_t i = 0; i < site->managed_depth; i++)
        json_stream_value(json, NULL, managed_frame_object(&site->managed_stack[i]));
    json_stream_close_array(json);
    json_stream_open_array(json, "threads");
    VECTOR_FOR_EACH (thread, &site->threads)
        json_stream_value(json, NULL, thread_object(thread));
    json_stream_close_array(json);
    json_stream_close_object(json);
}

static void write_process(struct json_stream *json, const struct process *process)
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
        write_site(json, *site);
    json_stream_close_array(json);
    json_stream_close_object(json);
}

static void write_surroundings(struct json_stream *json, const struct thread_result *result)
{
    json_stream_run(json, result->command, &result->alive);
    json_stream_value(json, "end", end_object(result->end));
    json_stream_value(json, "dropped", json_integer((json_int_t)result->lost));
    json_stream_open_array(json, "unnamed_modules");
    VECTOR_FOR_EACH (module, &result->modules.modules)
        if ((*module)->is_lost)
            json_stream_value(json, NULL, safe_json((*module)->path));
    json_stream_close_array(json);
}

bool threads_write_json(FILE *stream, const void *thread_result)
{
    const struct thread_result *result = thread_result;
    struct json_stream json = {.stream = stream};
    json_stream_open_object(&json, json_pack("{si}", "version", FORMAT_VERSION));
    write_surroundings(&json, result);
    json_stream_open_array(&json, "processes");
    VECTOR_FOR_EACH (process, &result->processes)
        write_process(&json, *process);
    json_stream_close_array(&json);
    json_stream_close_object(&json);
    return json_stream_finish(&json);
}
