/* A frame's rules, boiled down to what a walk by the stack and frame pointers alone needs. Any CPU. Signal-safe. */
#pragma once

#include "core/unwind/step.h"

enum rule_kind {
    RULE_GENERAL, /* needs unwind_to_caller */
    RULE_FROM_SP,
    RULE_FROM_FP,
    RULE_OUTERMOST,
    RULE_SIGNAL, /* the signal trampoline */
};

struct compact_rule {
    int32_t cfa_offset;
    int32_t return_offset; /* from the CFA; 0 if it is still in the link register, which only an interruption sees */
    int32_t fp_offset;     /* from the CFA; 0 if the frame pointer is not saved */
    union {
        struct {
            uint16_t kind;
            uint16_t module; /* for whoever keeps the rule */
        };
        uint32_t kind_and_module; /* for testing both at once */
    };
};

static inline bool rule_has_frame(const struct compact_rule *rule)
{
    return rule->kind == RULE_FROM_SP || rule->kind == RULE_FROM_FP;
}

/* `entry` covers the frame's lookup address. For a return address, the rule reads only from its base up to the CFA. */
struct compact_rule compact_rule_for(const struct cpu *cpu, struct memory *code, const struct frame_entry *entry,
                                     uint64_t pc, bool interrupted);
