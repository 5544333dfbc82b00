/* Remembers, for each return address in this process, a compact rule that finds the caller. A rule is written once
 * and never moves, so readers need no lock. Signal-safe. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum rule_kind {
    RULE_FROM_SP,
    RULE_FROM_FP,
    RULE_OUTERMOST,
    RULE_GENERAL, /* needs the full interpreter */
};

struct rule {
    uintptr_t pc;
    /* The rule of the frame that called this one last time: a guess that saves a look-up. Never NULL. */
    struct rule *_Atomic caller;
    int32_t cfa_offset;
    int32_t return_offset; /* from the CFA */
    int32_t fp_offset;     /* from the CFA; 0 if the frame pointer is not saved */
    uint16_t module;       /* 0 if the code cannot be unloaded; otherwise see rule_module_is_loaded */
    uint8_t kind;
};

enum {
    RULE_CAPACITY = 1 << 16,
    RULE_SLOT_BITS = 17
};

/* The first rule is unused. Slots hold indexes of rules, and 0 when empty. */
extern struct rule rule_table[RULE_CAPACITY];
extern _Atomic uint16_t rule_slots[1 << RULE_SLOT_BITS];

static inline uint32_t rule_first_slot(uintptr_t pc)
{
    return (uint32_t)(pc * 0x9e3779b97f4a7c15 >> (64 - RULE_SLOT_BITS));
}

/* The rule for `pc` in the module that is there now, or a RULE_GENERAL one where nothing can be kept. */
struct rule *rule_learn(uintptr_t pc);

/* As rule_learn, but the rule may be of a module that has since been replaced. */
struct rule *rule_search(uintptr_t pc);

/* `pc` is not 0. */
static inline struct rule *rule_find(uintptr_t pc)
{
    struct rule *rule = &rule_table[atomic_load_explicit(&rule_slots[rule_first_slot(pc)], memory_order_acquire)];
    return __builtin_expect(rule->pc == pc, 1) ? rule : rule_search(pc);
}

/* Whether the module that `rule` came from is still the one at its address. */
bool rule_module_is_loaded(const struct rule *rule);
