/* Which opcodes LLVM's IR has, and which arguments make sense at which place. */
#pragma once

#include "compiler/rules/rule.h"

enum opcode_trait {
    OPCODE_HAS_NO_RESULT = 1 << 0,
    OPCODE_STARTS_BLOCK = 1 << 1,
    OPCODE_ENDS_BLOCK = 1 << 2,
    OPCODE_CALLS = 1 << 3,
    OPCODE_ACCESSES_MEMORY = 1 << 4,
};

struct ir_opcode {
    const char *name;
    unsigned traits;
    unsigned address_operand;
};

/* Sets `rule->opcode` from the rule's target. */
enum grapnel_status sense_find_opcode(struct rule *rule, struct grapnel_error *error);
enum grapnel_status sense_check_argument(const struct rule *rule, const struct rule_argument *argument,
                                         struct grapnel_error *error);
