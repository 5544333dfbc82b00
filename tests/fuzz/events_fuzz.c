/* Any events at all in a ring. Whatever they are, the trace that comes of them must be whole and must nest, and with no
 * filter must have each call that was entered. */
#include "fuzz.h"

#include "core/base/macros.h"
#include "outside/analysis/trace/nesting.h"
#include "outside/analysis/trace/totals.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    FUNCTIONS = 4,
    HIDDEN = 3,
    SWITCHER = 4
};

static void on_stop(int number, const struct sink_options *options)
{
    (void)number;
    (void)options;
    abort();
}

static uint64_t record(const uint8_t *data, size_t size, struct catalogue *catalogue, bool is_filtered)
{
    static struct call_event events[CALL_RING_SIZE / CALL_EVENT_SIZE];
    size_t count = LESSER(size / 2, LENGTH_OF(events));
    uint64_t entered = 0;
    size_t skipped_to = 0;
    for (size_t i = 0; i < count; i++) {
        unsigned kind = data[2 * i] % 8;
        uint32_t function = data[2 * i] / 8 % FUNCTIONS + 1;
        events[i] =
            (struct call_event){i * 10 + data[2 * i] / 8, call_word(kind, function, data[2 * i + 1] % 32 * 16U)};
        if (i < skipped_to)
            continue;
        entered += (kind == CALL_ENTER || kind == CALL_TAIL) && function != HIDDEN;
        if (kind == CALL_NOTE && function >= NOTE_SKIP)
            skipped_to = i + 2 + function - NOTE_SKIP;
    }
    struct stream_context context = {.sink = catalogue->sink,
                                     .catalogue = catalogue,
                                     .max_depth = is_filtered ? 3 : UINT32_MAX,
                                     .min_ticks = is_filtered ? 25 : 0};
    struct stream stream = {.context = &context};
    for (uint64_t at = 0; at < count * CALL_EVENT_SIZE; stream_flush(&stream, 0))
        at = nesting_take(&stream, events, at, LESSER(count * CALL_EVENT_SIZE - at, 7U * CALL_EVENT_SIZE));
    stream_flush(&stream, 10000);
    stream_free(&stream);
    nesting_free_parked(&context);
    return is_filtered ? 0 : entered;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct catalogue catalogue;
    static struct sink sink;
    if (!catalogue.codes && catalogue_open(&catalogue, &sink))
        for (unsigned i = 1; i <= FUNCTIONS; i++)
            catalogue_add(&catalogue,
                          (struct catalogued_function){"f", "f", 1, i, i == SWITCHER ? ROLE_SWITCHES_STACK : ROLE_NONE,
                                                       i == HIDDEN, false});
    for (unsigned i = 1; i <= FUNCTIONS; i++)
        catalogue.codes[i].is_known = false;
    catalogue.written_count = 0;
    sink_open(&sink, &(struct sink_options){.fd = -1, .size = UINT64_MAX, .on_stop = on_stop});
    uint64_t entered = record(data, size, &catalogue, size % 2);
    catalogue_flush(&catalogue);

    FILE *file = fdopen(memfd_create("trace", MFD_CLOEXEC), "w");
    sink_write_kept(&sink, file);
    fflush(file);
    sink_close(&sink);
    CLEANUP(trace_close) struct trace trace;
    CLEANUP(totals_free) struct totals totals = {0};
    if (trace_open(&trace, dup(fileno(file)), "trace", NULL) != GRAPNEL_OK ||
        !totals_compute(&(struct trace_view){.trace = &trace}, &totals) || trace.damaged_blocks ||
        totals.calls < entered)
        abort();
    fclose(file);
    return 0;
}
