#include "core/unwind/rule_cache.h"

#include "core/arch/host.h"
#include "core/base/macros.h"
#include "core/base/system.h"
#include "core/image/own_module.h"
#include "core/unwind/cfi.h"

enum {
    MODULE_CAPACITY = 4096,
    SLOT_MASK = (1 << RULE_SLOT_BITS) - 1,
    NO_MODULE = -1,
    WORD = 8
};

/* dlclose and dlopen can put different code at the same address, with the same size and link map. Only the build id
 * tells them apart. It must lie in the first page, which is mapped whatever module starts there. */
struct unloadable_module {
    _Atomic uintptr_t start; /* written last */
    uint16_t id_offset;
    uint8_t id_size;
    uint8_t id[BUILD_ID_CAPACITY];
};

struct rule rule_table[RULE_CAPACITY];
_Atomic uint16_t rule_slots[1 << RULE_SLOT_BITS];
static _Atomic uint32_t rule_count;

static struct unloadable_module modules[MODULE_CAPACITY];
static _Atomic uint32_t module_count;

/* Not in the table, so that the table can stay zeroed until it is used. */
static struct rule general_rule = {.caller = &general_rule, .kind = RULE_GENERAL};

/* An index from 1 up, or 0 when there is none left. */
static uint32_t take_index(_Atomic uint32_t *count, uint32_t capacity)
{
    if (atomic_load_explicit(count, memory_order_relaxed) >= capacity)
        return 0;
    uint32_t index = atomic_fetch_add(count, 1) + 1;
    return index < capacity ? index : 0;
}

static bool is_same_module(const struct unloadable_module *known, const struct own_module *loaded)
{
    return known->start == loaded->start &&
           memcmp((const uint8_t *)loaded->start + known->id_offset, known->id, known->id_size) == 0;
}

bool rule_module_is_loaded(const struct rule *rule)
{
    struct own_module loaded;
    return own_module_find(rule->pc - 1, &loaded) && is_same_module(&modules[rule->module], &loaded);
}

static int module_number(const struct own_module *loaded, const struct image *image)
{
    if (own_module_is_permanent(loaded))
        return 0;
    for (uint32_t i = LESSER(module_count, MODULE_CAPACITY - 1); i > 0; i--)
        if (is_same_module(&modules[i], loaded))
            return (int)i;

    struct cursor id = image_build_id(image);
    uint64_t offset = id.address - loaded->start;
    uint32_t index = id.left && offset <= SMALL_PAGE - id.left ? take_index(&module_count, MODULE_CAPACITY) : 0;
    if (!index)
        return NO_MODULE;
    modules[index].id_offset = (uint16_t)offset;
    modules[index].id_size = (uint8_t)id.left;
    memcpy(modules[index].id, id.data, id.left);
    modules[index].start = loaded->start;
    return (int)index;
}

/* The walk checks only the CFA against the stack's top, so a compact rule reads nothing but the frame below it. */
static bool lies_in_frame(const struct cfi_row *row, unsigned number)
{
    return row->how[number] == CFI_AT_OFFSET && row->operand[number] <= -WORD &&
           (int64_t)row->operand[number] + row->cfa_offset >= 0;
}

static NOINLINE void compile_rule(const struct image *image, struct rule *rule)
{
    struct frame_entry entry;
    struct cfi_row row;
    rule->kind = RULE_GENERAL;
    if (!eh_frame_find(image, rule->pc - 1, &entry) || entry.is_signal_frame || !cfi_row_at(&entry, rule->pc - 1, &row))
        return;
    unsigned return_register = (unsigned)entry.return_register;
    if (row.how[return_register] == CFI_UNDEFINED) {
        rule->kind = RULE_OUTERMOST;
        return;
    }
    bool saves_fp = row.how[HOST_CPU.fp] != CFI_UNCHANGED;
    if (row.cfa_is_expression || (row.cfa_register != HOST_CPU.sp && row.cfa_register != HOST_CPU.fp) ||
        row.how[HOST_CPU.sp] != CFI_UNCHANGED || !lies_in_frame(&row, return_register) ||
        (saves_fp && !lies_in_frame(&row, HOST_CPU.fp)))
        return;
    rule->kind = row.cfa_register == HOST_CPU.sp ? RULE_FROM_SP : RULE_FROM_FP;
    rule->cfa_offset = row.cfa_offset;
    rule->return_offset = row.operand[return_register];
    rule->fp_offset = saves_fp ? row.operand[HOST_CPU.fp] : 0;
}

/* `module` NO_MODULE matches any. There are twice as many slots as rules, so an empty one ends every search. */
static struct rule *probe(uintptr_t pc, int module)
{
    for (uint32_t slot = rule_first_slot(pc);; slot = (slot + 1) & SLOT_MASK) {
        uint16_t index = atomic_load_explicit(&rule_slots[slot], memory_order_acquire);
        if (!index)
            return NULL;
        if (rule_table[index].pc == pc && (module == NO_MODULE || rule_table[index].module == module))
            return &rule_table[index];
    }
}

static void publish(uintptr_t pc, uint16_t index)
{
    for (uint32_t slot = rule_first_slot(pc);; slot = (slot + 1) & SLOT_MASK) {
        uint16_t empty = 0;
        if (atomic_compare_exchange_strong(&rule_slots[slot], &empty, index))
            return;
    }
}

struct rule *rule_learn(uintptr_t pc)
{
    struct own_module loaded;
    struct image image;
    if (!own_module_find(pc - 1, &loaded) || !own_module_image(&loaded, &image))
        return &general_rule;
    int module = module_number(&loaded, &image);
    if (module == NO_MODULE)
        return &general_rule;
    struct rule *rule = probe(pc, module);
    if (rule)
        return rule;

    uint32_t index = take_index(&rule_count, RULE_CAPACITY);
    if (!index)
        return &general_rule;
    rule = &rule_table[index];
    rule->pc = pc;
    rule->module = (uint16_t)module;
    atomic_init(&rule->caller, rule);
    compile_rule(&image, rule);
    publish(pc, (uint16_t)index);
    return rule;
}

struct rule *rule_search(uintptr_t pc)
{
    struct rule *rule = probe(pc, NO_MODULE);
    return rule ? rule : rule_learn(pc);
}
