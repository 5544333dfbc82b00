#include "outside/analysis/load_order.h"

#include "core/base/error.h"
#include "outside/target/link_map.h"

/* 0 if it has no dynamic section. */
static uint64_t dynamic_of(const struct target_module *module)
{
    Elf *elf = module->module->symbols ? symbols_file(module->module->symbols)->elf : NULL;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_DYNAMIC)
            return module->bias + segment.p_vaddr;
    return 0;
}

/* Into room that is there for each module once. */
static void place(struct target *target, struct load_order *order, struct target_module *module)
{
    size_t number = (size_t)(module - target->modules.items);
    if (!order->is_placed[number])
        order->modules.items[order->modules.count++] = module;
    order->is_placed[number] = true;
}

enum grapnel_status load_order_read(struct target *target, struct load_order *order, struct grapnel_error *error)
{
    *order = (struct load_order){.modules.items = calloc(target->modules.count + 1, sizeof(void *))};
    order->is_placed = calloc(target->modules.count + 1, sizeof(bool));
    if (!order->is_placed || !order->modules.items)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < target->modules.count && !order->program && !target->is_kernel; i++) {
        struct target_module *module = &target->modules.items[i];
        TRY(target_module_file(target, module, error));
        if (link_map_start(target, dynamic_of(module), &order->links)) {
            order->program = module;
            place(target, order, module);
        }
    }
    for (struct link_entry link = order->links; link_map_next(target, &link);) {
        struct target_module *module = target_module_at(target, link.dynamic);
        /* The vDSO, which has no file, is on the list but is never searched. */
        if (module && module->path[0] != '[')
            place(target, order, module);
    }
    VECTOR_FOR_EACH (module, &target->modules)
        place(target, order, module);
    return GRAPNEL_OK;
}

void load_order_free(struct load_order *order)
{
    free((void *)order->modules.items);
    free(order->is_placed);
}
