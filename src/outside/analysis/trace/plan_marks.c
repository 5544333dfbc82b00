/* Plans the switching on of the marks that `grapnel cc --time` has left. */
#include "outside/analysis/trace/plan.h"

#include "core/base/hash.h"
#include "core/layout/time_mark.h"

/* A function has a mark in each object file that has a copy of it. 0 if it is not wanted. */
static uint32_t number_of(struct planning *planning, const char *symbol)
{
    uintptr_t known = (uintptr_t)table_find(&planning->marked, hash_string(symbol, 0));
    if (known)
        return (uint32_t)known;
    const struct module_plan *plan = planning->plan;
    struct selection *selection = planning->selection;
    struct candidate candidate = {plan->module->path, plan->is_executable, symbol,
                                  module_function_name(&planning->arena, symbol)};
    planning->is_out_of_memory |= !candidate.function;
    if (!candidate.function ||
        (selection->is_explicit && !selection_chooses(selection, CHOOSE_FUNCTIONS, &candidate)) ||
        selection_leaves_out(selection, &candidate))
        return 0;
    uint32_t number = catalogue_add(
        planning->catalogue,
        (struct catalogued_function){.name = candidate.function, .symbol = symbol, .module = plan->number});
    planning->is_out_of_memory |=
        number && !table_add(&planning->marked, hash_string(symbol, 0), (void *)(uintptr_t)number);
    return number;
}

void plan_marks(struct planning *planning)
{
    const struct image *image = &planning->linked.laid_out.image;
    GElf_Shdr section;
    if (!elf_file_section_named(&planning->linked.file, TIME_MARK_SECTION, &section))
        return;
    struct time_mark mark;
    for (uint64_t at = section.sh_addr; at - section.sh_addr + sizeof mark <= section.sh_size && at <= UINT32_MAX &&
                                        memory_read(image->memory, at, &mark, sizeof mark);
         at += sizeof mark) {
        struct cursor name = image_bytes_from(image, at + offsetof(struct time_mark, name) + (uint64_t)mark.name);
        const char *symbol = cursor_string(&name);
        uint32_t number = symbol[0] ? number_of(planning, symbol) : 0;
        if (number)
            planning_add_patch(planning,
                               (struct trace_patch){.offset = (uint32_t)at, .function = number, .kind = PATCH_MARK});
    }
}
