#include "core/base/macros.h"
#include "outside/report/json_stream.h"
#include "outside/report/safe_text.h"
#include "outside/report/trace_formats.h"

enum {
    FORMAT_VERSION = 1
};

// clang-format off
static json_t *function_object(const struct function_totals *totals)
{
    const struct traced_function *function = totals->function;
    return json_pack("{so so so so sb sI sI sI sI sI sI sI sI}",
        "function", safe_json(function->name),
        "symbol", safe_json(function->symbol),
        "module", safe_json(function->module->path),
        "build_id", safe_json(function->module->build_id[0] ? function->module->build_id : NULL),
        "library_call", function->is_library_call,
        "calls", (json_int_t)totals->calls,
        "total_ns", (json_int_t)totals->total,
        "self_ns", (json_int_t)totals->self,
        "min_ns", (json_int_t)totals->min,
        "mean_ns", (json_int_t)totals->mean,
        "max_ns", (json_int_t)totals->max,
        "unfinished", (json_int_t)totals->unfinished,
        "untimed", (json_int_t)totals->untimed);
}

static json_t *top_members(const struct trace *trace, const struct totals *totals)
{
    return json_pack("{si sI sI sI sI sb sI}",
        "version", FORMAT_VERSION,
        "calls", (json_int_t)totals->calls,
        "dropped", (json_int_t)trace->dropped,
        "overwritten", (json_int_t)trace->overwritten,
        "lost", (json_int_t)trace->lost,
        "complete", trace_is_whole(trace),
        "duration_ns", (json_int_t)trace->duration_ns);
}

static json_t *spike_members(const struct trace *trace, const struct spike *spike)
{
    const struct call *call = &spike->call;
    return json_pack("{so si si sI sI so}",
        "function", safe_json(trace->functions.items[call->function].name),
        "pid", spike->thread->pid,
        "tid", spike->thread->tid,
        "start_ns", (json_int_t)trace_ns(trace, call->start),
        "duration_ns", (json_int_t)trace_ns(trace, call->end - call->start),
        "usual_ns", spike->usual_ns ? json_integer((json_int_t)spike->usual_ns) : json_null());
}
// clang-format on

static void write_spike(struct json_stream *json, const struct trace *trace, const struct spike *spike)
{
    json_stream_open_object(json, spike_members(trace, spike));
    json_stream_open_array(json, "callers");
    for (size_t i = 0; i < spike->depth && i < MAX_SPIKE_CALLERS; i++)
        json_stream_value(json, NULL, safe_json(trace->functions.items[spike->callers[i]].name));
    json_stream_close_array(json);
    json_stream_open_array(json, "inside");
    size_t depth = 0;
    for (uint32_t at = 0; (at = profile_next(&spike->inside, at, false, &depth));) {
        const struct profile_node *node = &spike->inside.nodes.items[at];
        if (depth > 1)
            json_stream_value(json, NULL,
                              json_pack("{so sI sI sI}", "function",
                                        safe_json(trace->functions.items[node->frame].name), "depth",
                                        (json_int_t)depth - 1, "calls", (json_int_t)node->count, "total_ns",
                                        (json_int_t)node->total));
    }
    json_stream_close_array(json);
    json_stream_close_object(json);
}

static void write_surroundings(struct json_stream *json, const struct trace *trace)
{
    json_stream_strings(json, "command", (const char *const *)trace->command.items, trace->command.count);
    json_stream_open_array(json, "threads");
    VECTOR_FOR_EACH (thread, &trace->threads)
        json_stream_value(json, NULL,
                          json_pack("{si si so so}", "pid", (*thread)->pid, "tid", (*thread)->tid, "name",
                                    safe_json((*thread)->name), "executable", safe_json((*thread)->executable->path)));
    json_stream_close_array(json);
    json_stream_open_array(json, "skipped");
    VECTOR_FOR_EACH (skipped, &trace->skipped)
        json_stream_value(json, NULL,
                          json_pack("{so so so}", "function", safe_json(skipped->name), "module",
                                    safe_json(skipped->module->path), "reason", safe_json(skipped->reason)));
    json_stream_close_array(json);
    json_stream_open_array(json, "unobserved");
    VECTOR_FOR_EACH (program, &trace->unobserved)
        json_stream_value(
            json, NULL,
            json_pack("{so so}", "module", safe_json(program->path), "because", safe_json(program->reason)));
    json_stream_close_array(json);
}

bool trace_write_json(FILE *stream, const void *trace_report)
{
    const struct trace_report *report = trace_report;
    const struct trace *trace = report->view.trace;
    CLEANUP(totals_free) struct totals totals;
    CLEANUP(spike_list_free) spike_list spikes = {0};
    if (!trace_report_compute(report, &totals, &spikes))
        return false;
    struct json_stream json = {.stream = stream};
    json_stream_open_object(&json, top_members(trace, &totals));
    write_surroundings(&json, trace);
    json_stream_open_array(&json, "functions");
    for (size_t i = 0; i < totals.count && (!report->top || i < report->top); i++)
        json_stream_value(&json, NULL, function_object(&totals.functions[i]));
    json_stream_close_array(&json);
    json_stream_open_array(&json, "slowest");
    VECTOR_FOR_EACH (spike, &spikes)
        write_spike(&json, trace, spike);
    json_stream_close_array(&json);
    json_stream_close_object(&json);
    return json_stream_finish(&json);
}
