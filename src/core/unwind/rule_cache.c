#include "core/unwind/rule_cache.h"

#include "core/arch/host.h"
#include "core/base/hash.h"
#include "core/unwind/own_target.h"

enum {
    EARLY_RULES = 1 << 9,
    INTERRUPTION_COUNT = 1 << 12
};

/* Where a rule's FDE and CIE are. An FDE says where its function is, so the same bytes there mean the same rule. */
struct rule_source {
    const void *entry, *common;
    uint32_t entry_size, common_size;
    uint64_t hash;
};

/* Written with no lock. The check covers the pc and both words, so a torn entry matches nothing. */
struct interruption {
    _Atomic uint64_t check, words[2];
};

struct rule rule_table[RULE_CAPACITY];
_Atomic uint32_t rule_shortcuts[SHORTCUT_COUNT];
static _Atomic uint32_t rule_count;
static struct rule_source sources[RULE_CAPACITY]; /* only for anonymous modules */
static struct interruption interruptions[INTERRUPTION_COUNT];

/* Hash tables of the rules' indexes, at most half full. A page fault costs as much as ten rules, so the first ones
 * have a small table to themselves. */
static _Atomic uint16_t early_slots[2 * EARLY_RULES], later_slots[2 * RULE_CAPACITY];

struct slots {
    _Atomic uint16_t *indexes;
    size_t count;
};

static struct slots slots_for(uint32_t index)
{
    return index < EARLY_RULES ? (struct slots){early_slots, LENGTH_OF(early_slots)}
                               : (struct slots){later_slots, LENGTH_OF(later_slots)};
}

static uint64_t hash_source(const struct rule_source *source)
{
    return hash_bytes(source->entry, source->entry_size, 0) ^ hash_bytes(source->common, source->common_size, 0);
}

static void note_source(const struct frame_entry *entry, struct rule_source *source)
{
    *source = (struct rule_source){
        .entry = (const void *)entry->address,
        .common = (const void *)entry->common_address,
        .entry_size = (uint32_t)(entry->instructions.address + entry->instructions.left - entry->address),
        .common_size =
            (uint32_t)(entry->common_instructions.address + entry->common_instructions.left - entry->common_address),
    };
    source->hash = hash_source(source);
}

bool rule_source_is_unchanged(const struct rule *rule)
{
    if (rule->step.kind == RULE_GENERAL) /* right for any code */
        return true;
    const struct rule_source *source = &sources[rule - rule_table];
    return hash_source(source) == source->hash;
}

/* MODULE_UNNUMBERED if nothing can be kept for `address`. */
static uint16_t find_module(uintptr_t address, struct image *image)
{
    struct own_module loaded;
    return own_module_find(address, &loaded) && own_module_image(&loaded, image) ? module_number(&loaded, image)
                                                                                 : MODULE_UNNUMBERED;
}

/* `source` is NULL unless the rule needs one. */
static NOINLINE struct compact_rule compile(const struct image *image, uintptr_t pc, bool interrupted,
                                            struct rule_source *source)
{
    struct frame_entry entry;
    /* The program may have protected any page of a module, whatever its segment says. */
    struct probed_memory code = probed_memory_from((struct stack_range){0});
    bool has_rules = eh_frame_find(image, pc - !interrupted, &entry);
    if (has_rules && source)
        note_source(&entry, source);
    if (has_rules && !entry.is_signal_frame)
        return compact_rule_for(&HOST_CPU, &code.memory, &entry, pc, interrupted);
    bool is_trampoline = !source && unwind_is_signal_trampoline(&HOST_CPU, &code.memory, pc);
    return (struct compact_rule){.kind = is_trampoline ? RULE_SIGNAL : RULE_GENERAL};
}

static bool is_current(const struct rule *rule, uint16_t module)
{
    return rule->step.module == module && (!(module & MODULE_ANONYMOUS) || rule_source_is_unchanged(rule));
}

static uint16_t probe_slots(struct slots slots, uintptr_t pc, uint16_t module)
{
    for (size_t slot = hash_address(pc);; slot++) {
        uint16_t index = atomic_load_explicit(&slots.indexes[slot & (slots.count - 1)], memory_order_acquire);
        const struct rule *rule = &rule_table[index];
        if (!index || (rule->pc == pc && (module == MODULE_UNNUMBERED || is_current(rule, module))))
            return index;
    }
}

/* MODULE_UNNUMBERED matches any. */
static uint16_t probe(uintptr_t pc, uint16_t module)
{
    bool has_later = atomic_load_explicit(&rule_count, memory_order_relaxed) >= EARLY_RULES;
    uint16_t index = has_later ? probe_slots(slots_for(EARLY_RULES), pc, module) : 0;
    return index ? index : probe_slots(slots_for(0), pc, module);
}

static void publish(uintptr_t pc, uint16_t index)
{
    struct slots slots = slots_for(index);
    for (size_t slot = hash_address(pc);; slot++) {
        uint16_t empty = 0;
        if (atomic_compare_exchange_strong(&slots.indexes[slot & (slots.count - 1)], &empty, index))
            return;
    }
}

static uint16_t with_shortcut(uint16_t index)
{
    const struct rule *rule = &rule_table[index];
    uint32_t offset = (uint32_t)rule->step.cfa_offset;
    if (offset <= UINT32_MAX / RULE_CAPACITY)
        atomic_store_explicit(&rule_shortcuts[rule->pc % SHORTCUT_COUNT], offset * RULE_CAPACITY + index,
                              memory_order_release);
    return index;
}

uint16_t rule_learn(uintptr_t pc)
{
    struct image image;
    uint16_t module = find_module(pc - 1, &image);
    if (module == MODULE_UNNUMBERED)
        return 0;
    uint16_t index = probe(pc, module);
    if (index)
        return with_shortcut(index);

    index = (uint16_t)take_index(&rule_count, RULE_CAPACITY);
    if (!index)
        return 0;
    struct rule *rule = &rule_table[index];
    rule->pc = pc;
    rule->step = compile(&image, pc, false, module & MODULE_ANONYMOUS ? &sources[index] : NULL);
    rule->step.module = module;
    publish(pc, index);
    return with_shortcut(index);
}

uint16_t rule_search(uintptr_t pc)
{
    uint16_t index = probe(pc, MODULE_UNNUMBERED);
    return index ? with_shortcut(index) : rule_learn(pc);
}

union rule_words {
    struct compact_rule rule;
    uint64_t words[2];
};

struct compact_rule rule_for_interruption(uintptr_t pc)
{
    struct interruption *entry = &interruptions[hash_address(pc) % INTERRUPTION_COUNT];
    union rule_words kept;
    for (size_t i = 0; i < LENGTH_OF(kept.words); i++)
        kept.words[i] = atomic_load_explicit(&entry->words[i], memory_order_relaxed);
    if (atomic_load_explicit(&entry->check, memory_order_relaxed) == (pc ^ hash_bytes(&kept, sizeof kept, 0)) &&
        (kept.rule.module == MODULE_PERMANENT || module_is_still_at(kept.rule.module, pc)))
        return kept.rule;

    struct image image;
    uint16_t module = find_module(pc, &image);
    if (module == MODULE_UNNUMBERED)
        return (struct compact_rule){.kind = RULE_GENERAL};
    kept.rule = compile(&image, pc, true, NULL);
    kept.rule.module = module;
    if (module & MODULE_ANONYMOUS)
        return kept.rule;
    for (size_t i = 0; i < LENGTH_OF(kept.words); i++)
        atomic_store_explicit(&entry->words[i], kept.words[i], memory_order_relaxed);
    atomic_store_explicit(&entry->check, pc ^ hash_bytes(&kept, sizeof kept, 0), memory_order_relaxed);
    return kept.rule;
}
