#include "outside/analysis/load_order.h"

#include "core/base/error.h"
#include "core/image/dynamic.h"

#include <link.h>

enum {
    MAX_LINKS = 1 << 14,
    MAX_DYNAMIC = 16 << 10
};

/* Only a program has the entry that leads to the loader's list. It is 0 until the loader has run. */
static bool find_debug_entry(struct target *target, const struct target_module *module, uint64_t *debug)
{
    Elf *elf = module->module->symbols ? symbols_file(module->module->symbols)->elf : NULL;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type != PT_DYNAMIC)
            continue;
        uint8_t bytes[MAX_DYNAMIC];
        size_t size = target_read(target, module->bias + segment.p_vaddr, bytes, sizeof bytes);
        struct cursor section = cursor_over(bytes, size, 0);
        return dynamic_next_entry(&section, DT_DEBUG, debug);
    }
    return false;
}

static uint64_t word_at(struct target *target, uint64_t address)
{
    uint64_t word = 0;
    return memory_read(&target->memory, address, &word, sizeof word) ? word : 0;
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
    uint64_t debug = 0;
    for (size_t i = 0; i < target->modules.count && !order->program && !target->is_kernel; i++) {
        struct target_module *module = &target->modules.items[i];
        TRY(target_module_file(target, module, error));
        if (find_debug_entry(target, module, &debug)) {
            order->program = module;
            place(target, order, module);
        }
    }
    uint64_t link = debug ? word_at(target, debug + offsetof(struct r_debug, r_map)) : 0;
    for (int count = 0; link && count < MAX_LINKS; count++) {
        struct target_module *module =
            target_module_at(target, word_at(target, link + offsetof(struct link_map, l_ld)));
        /* The vDSO, which has no file, is on the list but is never searched. */
        if (module && module->path[0] != '[')
            place(target, order, module);
        link = word_at(target, link + offsetof(struct link_map, l_next));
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
