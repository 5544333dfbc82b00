#include "outside/analysis/trace/plan.h"

#include "core/arch/host.h"
#include "core/arch/patch.h"
#include "core/base/macros.h"

void planning_add_patch(struct planning *planning, struct trace_patch patch)
{
    const uint8_t *code =
        planning->linked.laid_out.memory.view(&planning->linked.laid_out.memory, patch.offset, patch.size);
    patch.opcode = code && patch.size ? patch_opcode(code, patch.size) : 0;
    planning->is_out_of_memory |= !VECTOR_ADD(&planning->plan->patches, patch);
}

void skipped_add(struct bytes *block, uint32_t module, const char *name, const char *reason)
{
    bytes_add_number(block, module);
    bytes_add_string(block, name);
    bytes_add_string(block, reason);
}

bool module_plan_make(struct module_plan *plan, struct selection *selection, struct catalogue *catalogue)
{
    struct planning planning = {.plan = plan, .selection = selection, .catalogue = catalogue};
    plan->is_made = true;
    bool is_wanted = selection_looks_in(selection, plan->module->path, plan->is_executable);
    if (linked_file_open_module(&planning.linked, plan->module, is_wanted)) {
        plan_marks(&planning);
        plan_imports(&planning);
        plan_entries(&planning);
        plan_managed(&planning);
    } else if (is_wanted || plan->is_executable) {
        skipped_add(&planning.skipped, plan->number, "*", "its file has been replaced or deleted, or cannot be read");
    }
    if (planning.skipped.size || planning.skipped.failed)
        sink_add(catalogue->sink, BLOCK_SKIPPED, &planning.skipped);
    linked_file_close(&planning.linked);
    table_free(&planning.marked, NULL);
    arena_free(&planning.arena);
    return !planning.is_out_of_memory;
}

void module_plan_free(struct module_plan *plan)
{
    free(plan->patches.items);
    free(plan->libraries.items);
    table_free(&plan->skipped, NULL);
    table_free(&plan->entries, NULL);
    free(plan);
}

static void offer(const struct module_plan *plan, struct selection *selection, const char *symbol, bool is_library_call)
{
    CLEANUP(arena_free) struct arena arena = {0};
    const char *function = module_function_name(&arena, symbol);
    if (function)
        selection_offer(selection, &(struct candidate){plan->module->path, plan->is_executable, symbol, function},
                        is_library_call);
}

void module_plan_offer_names(const struct module_plan *plan, struct selection *selection)
{
    CLEANUP(linked_file_close) struct linked_file linked;
    bool is_wanted = plan->is_executable || selection_looks_in(selection, plan->module->path, false);
    function_symbol_list symbols = {0};
    if (!linked_file_open_module(&linked, plan->module, is_wanted))
        return;
    module_functions_list(&linked, !is_wanted, &symbols);
    VECTOR_FOR_EACH (symbol, &symbols)
        offer(plan, selection, symbol->name, false);
    free(symbols.items);
    for (struct dynamic_import import; plan->is_executable && dynamic_next_import(&linked.dynamic, &HOST_CPU, &import);)
        offer(plan, selection, dynamic_import_name(&linked.dynamic, &import), true);
}
