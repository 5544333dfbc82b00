#include "core/unwind/quick_walk.h"

#include "core/arch/host.h"
#include "core/unwind/rule_cache.h"

enum {
    TRAIL_COUNT = 512,
    TRAIL_SPACING = 32, /* longer ones overlap */
    LONGEST_TRAIL = 256,
};

/* Walks that start at the same place tend to meet the same frames, so each leaves the indexes of its rules here, from a
 * position that its start gives. They are only guesses, which any thread may overwrite. Unlike a look-up by return
 * address, reading the next one waits for nothing, so the CPU works on many frames at once. */
static _Atomic uint16_t trails[TRAIL_COUNT * TRAIL_SPACING + LONGEST_TRAIL];

/* The index of the rule for the code that is now where `rule` came from. */
static NOINLINE uint16_t current_rule(struct walk *walk, const struct rule *rule)
{
    uint16_t module = rule->step.module;
    uint16_t *checked = &walk->checked_modules[module % LENGTH_OF(walk->checked_modules)];
    if (*checked != module && !module_is_still_at(module, rule->pc - 1))
        return rule_learn(rule->pc);
    *checked = module;
    if (!(module & MODULE_ANONYMOUS))
        walk->trusted_module = module;
    else if (!rule_source_is_unchanged(rule))
        return rule_learn(rule->pc);
    return (uint16_t)(rule - rule_table);
}

static inline const struct rule *leave_on_trail(_Atomic uint16_t *guess, uint16_t index)
{
    atomic_store_explicit(guess, index, memory_order_release);
    return &rule_table[index];
}

const struct compact_rule *walk_quickly(struct walk *walk)
{
    uintptr_t pc = walk->pc;
    uintptr_t sp = walk->sp;
    const uintptr_t *fp = walk->fp;
    const uintptr_t top = sp >= walk->stack.low ? walk->stack.high : 0;
    void **next = walk->next;
    void **const end = next + LESSER(walk->end - next, LONGEST_TRAIL);
    const struct rule *rule;
    for (_Atomic uint16_t *guess = &trails[hash_address(sp + (pc << 4)) % TRAIL_COUNT * TRAIL_SPACING];; guess++) {
        *next++ = (void *)pc;
        rule = &rule_table[atomic_load_explicit(guess, memory_order_acquire)];
        uintptr_t cfa_offset = (uintptr_t)rule->step.cfa_offset;
        if (UNLIKELY(rule->pc != pc))
            rule = leave_on_trail(guess, rule_find(pc, &cfa_offset));

        uintptr_t base = sp;
        if (UNLIKELY(rule->step.kind_and_module != RULE_FROM_SP)) {
            if (rule->step.module && rule->step.module != walk->trusted_module) {
                rule = leave_on_trail(guess, current_rule(walk, rule));
                cfa_offset = (uintptr_t)rule->step.cfa_offset;
            }
            if (rule->step.kind != RULE_FROM_SP) {
                if (rule->step.kind != RULE_FROM_FP || *fp < sp || *fp > top)
                    break;
                base = *fp;
            }
        }
        uintptr_t cfa = base + cfa_offset;
        if (UNLIKELY(cfa > top) || UNLIKELY(next == end))
            break;
        uintptr_t return_offset = HOST_CPU.call_pushes ? -sizeof pc : (uintptr_t)rule->step.return_offset;
        pc = *(const uintptr_t *)(cfa + return_offset) & HOST_CPU.address_mask;
        fp = rule->step.fp_offset ? (const uintptr_t *)(cfa + (uintptr_t)rule->step.fp_offset) : fp;
        sp = cfa;
    }
    walk->pc = pc;
    walk->sp = sp;
    walk->fp = fp;
    walk->next = next;
    return &rule->step;
}
