#include "outside/analysis/trace/totals.h"

#include "core/base/macros.h"

#include <string.h>

struct counter {
    struct walk walk;
    struct totals *totals;
    bool has_counted_thread;
};

/* In ticks so far, and `mean` is the sum. */
static void count_call(struct walk *walk, struct call *call)
{
    struct counter *counter = (struct counter *)walk;
    struct function_totals *function = &counter->totals->functions[call->function];
    if (UNLIKELY(!counter->has_counted_thread))
        counter->totals->thread_count += counter->has_counted_thread = true;
    uint64_t ticks = call->end - call->start;
    function->calls += !call->is_resumed;
    function->total += call->is_recursive ? 0 : ticks;
    function->self += ticks - call->in_callees;
    function->mean += ticks;
    function->max = GREATER(function->max, ticks + call->earlier);
    if (LIKELY(call->ending <= CALL_LEFT) || call->ending == CALL_UNFINISHED)
        function->min = LESSER(function->min, ticks + call->earlier);
    if (UNLIKELY(call->ending > CALL_LEFT)) {
        function->unfinished += call->ending == CALL_UNFINISHED;
        function->untimed += call->ending == CALL_UNTIMED;
    }
}

static void begin_thread(struct walk *walk)
{
    ((struct counter *)walk)->has_counted_thread = false;
}

bool totals_compute(const struct trace_view *view, struct totals *totals)
{
    const struct trace *trace = view->trace;
    *totals = (struct totals){.functions = calloc(trace->functions.count + 1, sizeof *totals->functions)};
    if (!totals->functions)
        return false;
    for (; totals->count < trace->functions.count; totals->count++)
        totals->functions[totals->count] =
            (struct function_totals){.function = &trace->functions.items[totals->count], .min = UINT64_MAX};
    struct counter counter = {{.view = view, .on_call = count_call, .on_thread = begin_thread}, totals, false};
    bool is_whole = walk_trace(&counter.walk);
    for (struct function_totals *each = totals->functions; each < totals->functions + totals->count; each++) {
        each->total = trace_ns(trace, each->total);
        each->self = trace_ns(trace, each->self);
        each->min = trace_ns(trace, LESSER(each->min, each->max));
        each->max = trace_ns(trace, each->max);
        each->mean = LESSER(GREATER(trace_ns(trace, each->mean) / GREATER(each->calls, 1U), each->min), each->max);
        totals->calls += each->calls;
        totals->unfinished += each->unfinished;
        totals->untimed += each->untimed;
    }
    return is_whole;
}

static int compare_totals(const void *left, const void *right, void *order)
{
    const struct function_totals *a = left;
    const struct function_totals *b = right;
    const uint64_t keys[][BY_NAME + 1] = {{a->total, a->self, a->calls, a->min, a->mean, a->max},
                                          {b->total, b->self, b->calls, b->min, b->mean, b->max}};
    enum totals_order by = *(const enum totals_order *)order;
    int by_name = strcmp(a->function->label, b->function->label);
    return keys[0][by] != keys[1][by] ? COMPARE(keys[1][by], keys[0][by])
           : by_name                  ? by_name
                                      : COMPARE(a->function, b->function);
}

void totals_sort(struct totals *totals, enum totals_order order)
{
    size_t kept = 0;
    for (size_t i = 0; i < totals->count; i++)
        if (totals->functions[i].calls || totals->functions[i].total)
            totals->functions[kept++] = totals->functions[i];
    totals->count = kept;
    qsort_r(totals->functions, kept, sizeof *totals->functions, compare_totals, &order);
}

void totals_free(struct totals *totals)
{
    free(totals->functions);
}
