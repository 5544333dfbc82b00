/* How often each function of a trace was called, and how long it took. */
#pragma once

#include "outside/analysis/trace/walk.h"

/* In nanoseconds. The total counts recursion once, and the other three are of single calls. */
struct function_totals {
    const struct traced_function *function;
    uint64_t calls, total, self, min, mean, max;
    uint64_t unfinished, untimed;
};

enum totals_order {
    BY_TOTAL,
    BY_SELF,
    BY_CALLS,
    BY_MIN,
    BY_MEAN,
    BY_MAX,
    BY_NAME,
};

/* Release with totals_free. */
struct totals {
    struct function_totals *functions;
    size_t count;
    uint64_t calls, unfinished, untimed;
    size_t thread_count;
};

/* Until it is sorted, there is one for each function of the trace, by its number. False when out of memory. */
bool totals_compute(const struct trace_view *view, struct totals *totals);
/* The greatest first. Also drops those that the view has nothing of. */
void totals_sort(struct totals *totals, enum totals_order order);
void totals_free(struct totals *totals);
