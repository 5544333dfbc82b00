#include "outside/analysis/trace/planner.h"

#include "core/base/macros.h"
#include "outside/control/requests.h"

static struct module_plan *plan_of(struct planner *planner, const struct trace_request *request)
{
    struct build_id id = build_id_from(request->module.build_id, request->module.build_id_size);
    struct module *module = module_set_add(&planner->modules, request->module.path, &id, request->head.pid);
    struct module_plan *plan = module ? table_find(&planner->by_module, (uintptr_t)module) : NULL;
    if (plan || !module || !(plan = calloc(1, sizeof *plan)))
        return plan;
    if (!VECTOR_ADD(&planner->plans, plan)) {
        free(plan);
        return NULL;
    }
    *plan = (struct module_plan){
        .module = module, .number = (uint32_t)planner->plans.count, .is_executable = request->is_executable};
    struct bytes head = {0};
    bytes_add_number(&head, plan->number);
    bytes_add_string(&head, module->path);
    bytes_add_string(&head, module->build_id.hex);
    sink_add(planner->catalogue->sink, BLOCK_MODULE, &head);
    return table_add(&planner->by_module, (uintptr_t)module, plan);
}

static struct module_plan *plan_numbered(const struct planner *planner, uint32_t number)
{
    return number && number <= planner->plans.count ? planner->plans.items[number - 1] : NULL;
}

static bool take_module(struct planner *planner, struct trace_request *request)
{
    struct module_plan *plan = plan_of(planner, request);
    struct module_plan *executable = plan_numbered(planner, request->number);
    request->number = plan ? plan->number : 0;
    if (!plan || !executable || executable->is_made)
        return plan;
    VECTOR_FOR_EACH (library, &executable->libraries)
        if (*library == plan)
            return true;
    return VECTOR_ADD(&executable->libraries, plan);
}

static bool give_patches(struct planner *planner, struct module_plan *plan, struct trace_request *request)
{
    bool is_whole = plan->is_made || module_plan_make(plan, planner->selection, planner->catalogue);
    request->total_count = (uint32_t)plan->patches.count;
    request->count = request->first < request->total_count
                         ? LESSER(request->total_count - request->first, (uint32_t)TRACE_PATCHES_PER_REQUEST)
                         : 0;
    if (request->count)
        memcpy(request->patches, plan->patches.items + request->first, request->count * sizeof *request->patches);
    return is_whole;
}

static bool note_refused(struct planner *planner, struct module_plan *plan, const struct trace_request *request)
{
    struct bytes block = {0};
    bool is_whole = true;
    for (uint32_t i = 0; i < request->count && i < TRACE_PATCHES_PER_REQUEST; i++) {
        uint32_t number = request->patches[i].function;
        struct catalogued_function function = catalogue_get(planner->catalogue, number);
        if (function.is_hidden || table_find(&plan->skipped, number))
            continue;
        is_whole &= table_add(&plan->skipped, number, plan) != NULL;
        skipped_add(&block, function.module, function.name,
                    "a hook or a debugger had changed it, its code cannot be written, or no address near it is free");
    }
    if (block.size || block.failed)
        sink_add(planner->catalogue->sink, BLOCK_SKIPPED, &block);
    return is_whole;
}

static void answer(void *copy, void *context)
{
    struct planner *planner = context;
    struct trace_request *request = copy;
    struct module_plan *plan = plan_numbered(planner, request->number);
    request->module.path[ROW_PATH_SIZE - 1] = '\0';
    request->total_count = 0;
    if (request->kind == TRACE_TELL_MODULE)
        planner->is_out_of_memory |= !take_module(planner, request);
    else if (plan)
        planner->is_out_of_memory |= !(request->kind == TRACE_ASK_PATCHES ? give_patches(planner, plan, request)
                                                                          : note_refused(planner, plan, request));
}

void planner_answer(struct planner *planner, struct recording *recording)
{
    requests_answer(recording, answer, planner);
}

void planner_finish(struct planner *planner)
{
    VECTOR_FOR_EACH (plan, &planner->plans)
        if (selection_has_unmatched(planner->selection))
            module_plan_offer_names(*plan, planner->selection);
}

void planner_free(struct planner *planner)
{
    VECTOR_FOR_EACH (plan, &planner->plans)
        module_plan_free(*plan);
    free(planner->plans.items);
    table_free(&planner->by_module, NULL);
    module_set_free(&planner->modules);
}
