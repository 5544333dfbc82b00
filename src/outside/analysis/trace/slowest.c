#include "outside/analysis/trace/slowest.h"

#include "core/base/macros.h"
#include "outside/analysis/trace/paths.h"

struct finder {
    struct walk walk;
    const struct totals *totals;
    spike_list *spikes;
    size_t capacity;
    uint64_t least_excess; /* of those kept, once there has been no room */
    struct spike *current;
};

static int compare_excess(const void *left, const void *right)
{
    return COMPARE(((const struct spike *)right)->excess_ns, ((const struct spike *)left)->excess_ns);
}

static bool holds(const struct spike *outer, const struct spike *inner)
{
    return outer->thread == inner->thread && outer->depth < inner->depth && outer->call.start <= inner->call.start &&
           inner->call.end <= outer->call.end;
}

static bool is_most_of(uint64_t part, uint64_t whole)
{
    return part >= whole - whole / 10;
}

/* It takes the place of a spike inside it that is the same one, seen from further in. */
static void keep(struct finder *finder, struct spike *spike)
{
    spike_list *spikes = finder->spikes;
    const struct walk *walk = &finder->walk;
    for (size_t i = 0; i < spike->depth && i < MAX_SPIKE_CALLERS; i++)
        spike->callers[i] = walk->stack.items[spike->depth - 1 - i].function;
    size_t kept = 0;
    VECTOR_FOR_EACH (other, spikes)
        if (!holds(spike, other) || other->excess_ns <= spike->excess_ns / 2 ||
            !is_most_of(spike->excess_ns, other->excess_ns))
            spikes->items[kept++] = *other;
    spikes->count = kept;
    finder->walk.is_out_of_memory |= !VECTOR_ADD(spikes, *spike);
    if (spikes->count < 2 * finder->capacity)
        return;
    VECTOR_SORT(spikes, compare_excess);
    spikes->count = finder->capacity;
    finder->least_excess = spikes->items[spikes->count - 1].excess_ns;
}

/* A call's note is the greatest excess of any call inside it. */
static void rank_call(struct walk *walk, struct call *call)
{
    struct finder *finder = (struct finder *)walk;
    const struct function_totals *function = &finder->totals->functions[call->function];
    uint64_t ns = trace_ns(walk->view->trace, call->end - call->start);
    uint64_t usual = 0;
    uint64_t excess = 0;
    if (function->calls < 2) {
        excess = ns - LESSER(ns, trace_ns(walk->view->trace, call->in_callees));
    } else if (ns >= function->mean) {
        usual = function->mean - LESSER(function->mean, (ns - function->mean) / (function->calls - 1));
        excess = ns - usual;
    }
    if (excess > finder->least_excess && (is_most_of(excess, call->note) || function->calls < 2))
        keep(finder, &(struct spike){.thread = walk->thread,
                                     .call = *call,
                                     .depth = walk->stack.count - 1,
                                     .excess_ns = excess,
                                     .usual_ns = usual});
    if (walk->stack.count > 1)
        call[-1].note = GREATER(call[-1].note, GREATER(call->note, excess));
}

static void add_inside(struct walk *walk, struct call *call)
{
    struct spike *spike = ((struct finder *)walk)->current;
    const struct call *holder = walk->stack.count > spike->depth ? &walk->stack.items[spike->depth] : NULL;
    if (holder && holder->start == spike->call.start && holder->function == spike->call.function)
        paths_add(&spike->inside, walk, spike->depth, call);
}

/* Only the blocks that the call touches are read again. */
static bool look_inside(const struct trace_view *view, struct spike *spike)
{
    struct finder finder = {.walk = {.view = view, .on_call = add_inside}, .current = spike};
    struct traced_thread part = *spike->thread;
    while (part.blocks.count > 1 && part.blocks.items[0].until < spike->call.start) {
        part.blocks.items++;
        part.blocks.count--;
    }
    while (part.blocks.count > 1 && part.blocks.items[part.blocks.count - 2].until > spike->call.end)
        part.blocks.count--;
    if (!paths_begin(view->trace, &spike->inside) || !walk_thread(&finder.walk, &part))
        return false;
    paths_finish(view->trace, &spike->inside);
    return true;
}

bool slowest_find(const struct trace_view *view, const struct totals *totals, size_t count, spike_list *spikes)
{
    *spikes = (spike_list){0};
    struct finder finder = {{.view = view, .on_call = rank_call}, totals, spikes, 2 * count + 8, 0, NULL};
    bool is_whole = walk_trace(&finder.walk);
    VECTOR_SORT(spikes, compare_excess);
    spikes->count = LESSER(spikes->count, count);
    VECTOR_FOR_EACH (spike, spikes)
        is_whole = is_whole && look_inside(view, spike);
    return is_whole;
}

void spike_list_free(spike_list *spikes)
{
    VECTOR_FOR_EACH (spike, spikes)
        profile_free(&spike->inside);
    free(spikes->items);
}
