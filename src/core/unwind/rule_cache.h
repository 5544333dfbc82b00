/* Remembers, for each return address in this process, a compact rule that finds the caller. A rule is written once
 * and never moves, so readers need no lock. Signal-safe. */
#pragma once

#include "core/base/macros.h"
#include "core/unwind/compact_rule.h"
#include "core/unwind/module_numbers.h"

struct rule {
    _Alignas(32) uintptr_t pc;
    struct compact_rule step; /* with the number of its module */
};

enum {
    RULE_CAPACITY = 1 << 16,
    SHORTCUT_COUNT = 1 << 13
};

/* The first rule stays zeroed, which makes it RULE_GENERAL. */
extern __attribute__((visibility("hidden"))) struct rule rule_table[RULE_CAPACITY];

/* By the low bits of the pc, a rule that was wanted lately: its index, and above that its CFA's offset. With the offset
 * here, a walk can load the next return address while it waits for the rule. */
extern __attribute__((visibility("hidden"))) _Atomic uint32_t rule_shortcuts[SHORTCUT_COUNT];

static inline size_t hash_address(uintptr_t address)
{
    return address * 0x9e3779b97f4a7c15 >> 40;
}

/* The index of the rule for `pc` in the module that is there now, or 0 where nothing can be kept. */
uint16_t rule_learn(uintptr_t pc);

/* As rule_learn, but the rule may be of a module that has since been replaced. */
uint16_t rule_search(uintptr_t pc);

/* rule_search, by a shortcut if there is one. */
static inline uint16_t rule_find(uintptr_t pc, uintptr_t *cfa_offset)
{
    uint32_t shortcut = atomic_load_explicit(&rule_shortcuts[pc % SHORTCUT_COUNT], memory_order_acquire);
    uint16_t index = (uint16_t)shortcut;
    *cfa_offset = shortcut / RULE_CAPACITY;
    if (UNLIKELY(rule_table[index].pc != pc)) {
        index = rule_search(pc);
        *cfa_offset = (uintptr_t)rule_table[index].step.cfa_offset;
    }
    return index;
}

/* For a rule of a MODULE_ANONYMOUS module that is still in place: whether the CFI that it came from is too. */
bool rule_source_is_unchanged(const struct rule *rule);

/* The rule for an instruction that a signal interrupted. A profiler meets these without end, so they have a table of
 * their own, in which the newest wins. */
struct compact_rule rule_for_interruption(uintptr_t pc);
