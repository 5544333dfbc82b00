/* The Trace Event format, which Perfetto and Chrome's tools read: a begin and an end for each call, in order. */
#include "outside/report/safe_text.h"
#include "outside/report/trace_formats.h"

#include <inttypes.h>

#define OPENING "{\"ph\":\""

struct writer {
    struct walk walk;
    FILE *stream;
    char **names;    /* as JSON, by function */
    char thread[64]; /* what stands between an event's name and its time */
    const char *opening;
};

/* To be freed. */
static char *json_text(const char *text)
{
    json_t *string = safe_json(text);
    char *encoded = json_dumps(string, JSON_ENCODE_ANY);
    json_decref(string);
    return encoded;
}

/* Not with printf, which would take most of the report's time. */
static void write_microseconds(FILE *stream, uint64_t ns)
{
    enum {
        DECIMALS = 3
    };
    char digits[24];
    char *first = digits + sizeof digits;
    for (int written = 0; ns || written <= DECIMALS; written++, ns /= 10) {
        if (written == DECIMALS)
            *--first = '.';
        *--first = (char)('0' + ns % 10);
    }
    fwrite_unlocked(first, 1, (size_t)(digits + sizeof digits - first), stream);
}

static void begin_event(struct writer *writer, char phase, const char *name, uint64_t tick)
{
    FILE *stream = writer->stream;
    writer->walk.is_out_of_memory |= !name;
    fputs_unlocked(writer->opening, stream);
    putc_unlocked(phase, stream);
    fputs_unlocked("\",\"cat\":\"call\",\"name\":", stream);
    fputs_unlocked(name ? name : "null", stream);
    fputs_unlocked(writer->thread, stream);
    write_microseconds(stream, trace_ns(writer->walk.view->trace, tick));
    writer->opening = ",\n" OPENING;
}

static const char *name_of(struct writer *writer, const struct call *call)
{
    char **name = &writer->names[call->function];
    return *name = *name ? *name : json_text(writer->walk.view->trace->functions.items[call->function].label);
}

static void write_call(struct walk *walk, struct call *call)
{
    struct writer *writer = (struct writer *)walk;
    for (size_t i = walk_first_unnoted(walk); i < walk->stack.count; i++) {
        struct call *begun = &walk->stack.items[i];
        begin_event(writer, 'B', name_of(writer, begun), begun->start);
        fputs_unlocked(begun->is_resumed ? ",\"args\":{\"resumed\":true}}" : "}", writer->stream);
        begun->note = true;
    }
    begin_event(writer, 'E', name_of(writer, call), call->end);
    if (call->ending != CALL_RETURNED)
        fprintf(writer->stream, ",\"args\":{\"ended\":\"%s\"}", call_ending_name(call->ending));
    putc_unlocked('}', writer->stream);
}

static void write_name(struct writer *writer, const char *kind, const char *name)
{
    char *text = json_text(name);
    begin_event(writer, 'M', text ? kind : NULL, 0);
    fprintf(writer->stream, ",\"args\":{\"name\":%s}}", text ? text : "null");
    free(text);
}

static void write_thread(struct walk *walk)
{
    struct writer *writer = (struct writer *)walk;
    snprintf(writer->thread, sizeof writer->thread, ",\"pid\":%d,\"tid\":%d,\"ts\":", walk->thread->pid,
             walk->thread->tid);
    write_name(writer, "\"process_name\"", walk->thread->executable->path);
    write_name(writer, "\"thread_name\"", walk->thread->name);
}

static void write_gap(struct walk *walk, uint64_t tick, uint64_t dropped_calls)
{
    struct writer *writer = (struct writer *)walk;
    begin_event(writer, 'I', dropped_calls ? "\"calls dropped\"" : "\"calls not in the trace\"", tick);
    fprintf(writer->stream, ",\"s\":\"t\",\"args\":{\"dropped\":%" PRIu64 "}}", dropped_calls);
}

bool trace_write_perfetto(FILE *stream, const void *trace_report)
{
    const struct trace_report *report = trace_report;
    size_t count = report->view.trace->functions.count;
    struct writer writer = {
        {.view = &report->view, .on_call = write_call, .on_thread = write_thread, .on_gap = write_gap},
        stream,
        calloc(count + 1, sizeof(char *)),
        "",
        OPENING};
    fputs("{\"version\":1,\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n", stream);
    bool is_whole = writer.names && walk_trace(&writer.walk);
    fputs("\n]}\n", stream);
    for (size_t i = 0; writer.names && i < count; i++)
        free(writer.names[i]);
    free(writer.names);
    return is_whole;
}
