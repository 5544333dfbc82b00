#include "outside/analysis/threads/naming.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "outside/analysis/threads/runtimes.h"
#include "outside/analysis/threads/site_id.h"

static int compare_threads(const void *left, const void *right)
{
    return COMPARE(((const struct leaked_thread *)left)->tid, ((const struct leaked_thread *)right)->tid);
}

static enum grapnel_status name_site(struct site *site, int pid, struct module_set *modules,
                                     struct grapnel_error *error)
{
    if (!site || site->is_named)
        return GRAPNEL_OK;
    TRY(frame_name_in_process(&site->routine, false, modules, 0, pid, error));
    /* Whatever was inlined at the routine's first instruction is not the routine. */
    site->routine.location = frame_outermost(&site->routine);
    for (size_t i = 0; i < site->depth; i++)
        TRY(frame_name_in_process(&site->stack[i], true, modules, 0, pid, error));
    site->is_named = true;
    site->id = site_id(site);
    site->runtime = runtime_of_site(site);
    VECTOR_SORT(&site->threads, compare_threads);
    return GRAPNEL_OK;
}

static int compare_sites(const void *left, const void *right)
{
    const struct site *a = *(struct site *const *)left;
    const struct site *b = *(struct site *const *)right;
    const int orders[] = {
        COMPARE(b->threads.count > 0, a->threads.count > 0),
        COMPARE(a->runtime != NULL, b->runtime != NULL),
        COMPARE(b->trend.kind == TREND_LEAK, a->trend.kind == TREND_LEAK),
        COMPARE(b->threads.count, a->threads.count),
        COMPARE(b->counts.unjoined, a->counts.unjoined),
        COMPARE(b->stack_bytes, a->stack_bytes),
        COMPARE(b->counts.created, a->counts.created),
        COMPARE(a->id, b->id),
        a->depth && b->depth ? COMPARE(a->stack->module_offset, b->stack->module_offset) : 0,
    };
    for (size_t i = 0; i < LENGTH_OF(orders); i++)
        if (orders[i])
            return orders[i];
    return 0;
}

enum grapnel_status process_name_sites(struct process *process, struct module_set *modules, bool every_site,
                                       struct grapnel_error *error)
{
    VECTOR_FOR_EACH (site, &process->sites)
        if (every_site || (*site)->threads.count || (*site)->trend.kind == TREND_CHURN)
            TRY(name_site(*site, process->pid, modules, error));
    for (size_t i = 0; i < FAILURE_CLASS_COUNT; i++)
        TRY(name_site(process->failures[i].site, process->pid, modules, error));
    return GRAPNEL_OK;
}

void process_sort_sites(struct process *process)
{
    VECTOR_SORT(&process->sites, compare_sites);
}
