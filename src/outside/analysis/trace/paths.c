#include "outside/analysis/trace/paths.h"

#include "core/base/macros.h"

struct collector {
    struct walk walk;
    struct profile *profile;
};

bool paths_begin(const struct trace *trace, struct profile *profile)
{
    *profile = (struct profile){"calls", "time", "nanoseconds", trace->started, trace->duration_ns, {0}, {0}, {0}};
    VECTOR_FOR_EACH (function, &trace->functions)
        if (!VECTOR_ADD(&profile->frames,
                        (struct profile_frame){function->label, function->symbol, function->module->path,
                                               function->module->build_id, function->offset}))
            return false;
    return true;
}

void paths_add(struct profile *profile, struct walk *walk, size_t first, struct call *call)
{
    struct call *stack = walk->stack.items;
    size_t next = walk->stack.count;
    while (next > first && !stack[next - 1].note)
        next--;
    for (; next < walk->stack.count && !walk->is_out_of_memory; next++) {
        stack[next].note =
            profile_child(profile, next > first ? (uint32_t)stack[next - 1].note : 0, stack[next].function);
        walk->is_out_of_memory |= !stack[next].note;
    }
    if (walk->is_out_of_memory)
        return;
    profile->nodes.items[call->note].count += !call->is_resumed;
    profile->nodes.items[call->note].self += call->end - call->start - call->in_callees;
}

void paths_finish(const struct trace *trace, struct profile *profile)
{
    VECTOR_FOR_EACH (node, &profile->nodes)
        node->self = trace_ns(trace, node->self);
    profile_finish(profile);
}

static void add_call(struct walk *walk, struct call *call)
{
    paths_add(((struct collector *)walk)->profile, walk, 0, call);
}

bool paths_compute(const struct trace_view *view, struct profile *profile)
{
    struct collector collector = {{.view = view, .on_call = add_call}, profile};
    if (!paths_begin(view->trace, profile) || !walk_trace(&collector.walk))
        return false;
    paths_finish(view->trace, profile);
    return true;
}
