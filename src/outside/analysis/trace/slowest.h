/* Finds latency spikes. The longest call is always `main`, so calls are ranked by how far they exceed their function's
 * other calls; and a function's only call, by its own time. */
#pragma once

#include "outside/analysis/profile.h"
#include "outside/analysis/trace/totals.h"

enum {
    MAX_SLOWEST = 1000,
    MAX_SPIKE_CALLERS = 64
};

struct spike {
    const struct traced_thread *thread;
    struct call call;
    size_t depth;
    uint64_t excess_ns, usual_ns;        /* the second is 0 for a function's only call */
    uint32_t callers[MAX_SPIKE_CALLERS]; /* functions, from the innermost */
    struct profile inside;               /* its root's one child is the call itself */
};

typedef VECTOR(struct spike) spike_list;

/* Worst first. `totals` must not be sorted yet. Free the list also on failure. False when out of memory. */
bool slowest_find(const struct trace_view *view, const struct totals *totals, size_t count, spike_list *spikes);
void spike_list_free(spike_list *spikes);
