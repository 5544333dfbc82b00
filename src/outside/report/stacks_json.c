/* Stacks as JSON, with every thread on its own. */
#include "outside/report/json_stream.h"
#include "outside/report/safe_text.h"
#include "outside/report/stack_formats.h"

static json_t *number_or_null(int number)
{
    return number ? json_integer(number) : json_null();
}

static void write_thread(struct json_stream *json, const struct thread_stack *stack)
{
    const struct target_thread *thread = stack->thread;
    const struct stack_group *group = stack->group;
    json_stream_open_object(json,
                            json_pack("{si ss so so so so so sb so}", "tid", thread->tid, "kind",
                                      target_thread_kind(thread), "name", safe_json(thread->name), "state",
                                      safe_json(thread->state), "system_call", safe_json(thread->system_call), "signal",
                                      number_or_null(thread->signal), "fault", safe_json(thread->fault), "complete",
                                      !group->stopped_because, "stopped_because", safe_json(group->stopped_because)));
    json_stream_open_array(json, "frames");
    for (size_t i = 0; i < group->frame_count; i++)
        json_stream_frames(json, NULL, group->frames[i]);
    json_stream_close_array(json);
    json_stream_close_object(json);
}

bool stacks_write_json(FILE *stream, const void *stacks)
{
    const struct stack_result *result = stacks;
    struct json_stream json = {.stream = stream};
    json_stream_open_object(&json, json_pack("{si so so}", "version", 1, "name", safe_json(result->name), "pid",
                                             number_or_null(result->pid)));
    json_stream_strings(&json, "warnings", result->warnings.items, result->warnings.count);
    json_stream_open_array(&json, "threads");
    VECTOR_FOR_EACH (stack, &result->threads)
        write_thread(&json, stack);
    json_stream_close_array(&json);
    json_stream_close_object(&json);
    return json_stream_finish(&json);
}
