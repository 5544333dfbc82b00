#include "outside/report/preload_formats.h"
#include "outside/report/run_report.h"
#include "outside/report/safe_text.h"

enum {
    FORMAT_VERSION = 1
};

static void write_problems(struct json_stream *json, const problem_list *problems)
{
    json_stream_open_array(json, "problems");
    VECTOR_FOR_EACH (problem, problems)
        json_stream_value(json, NULL,
                          json_pack("{ss so so so}", "cause", cause_name(problem->cause), "module",
                                    safe_json(problem->module), "detail", safe_json(problem->detail), "fix",
                                    safe_json(problem->fix)));
    json_stream_close_array(json);
}

static void write_verdict(struct json_stream *json, const struct verdict *verdict)
{
    json_stream_open_object(json,
                            json_pack("{so so ss}", "name", safe_json(verdict->name), "function",
                                      safe_json(verdict->function), "effect", effect_name(verdict_effect(verdict))));
    json_stream_strings(json, "reached_from", verdict->reached_from.items, verdict->reached_from.count);
    write_problems(json, &verdict->problems);
    json_stream_close_object(json);
}

bool preload_write_json(FILE *stream, const void *preload_result)
{
    const struct preload_result *result = preload_result;
    struct json_stream json = {.stream = stream};
    json_stream_open_object(&json,
                            json_pack("{si so sb sI}", "version", FORMAT_VERSION, "library", safe_json(result->library),
                                      "loaded", result->is_loaded, "dropped", (json_int_t)result->lost));
    json_stream_run(&json, result->command, &result->alive);
    write_problems(&json, &result->problems);
    json_stream_open_array(&json, "symbols");
    VECTOR_FOR_EACH (verdict, &result->verdicts)
        write_verdict(&json, *verdict);
    json_stream_close_array(&json);
    json_stream_open_array(&json, "unobserved");
    VECTOR_FOR_EACH (spot, &result->unobserved)
        json_stream_value(&json, NULL,
                          json_pack("{so so}", "module", safe_json(spot->path), "because", safe_json(spot->because)));
    json_stream_close_array(&json);
    json_stream_strings(&json, "without_debug_info", result->without_debug_info.items,
                        result->without_debug_info.count);
    json_stream_close_object(&json);
    return json_stream_finish(&json);
}
