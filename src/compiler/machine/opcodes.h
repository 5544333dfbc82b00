/* Helps to write a machine rule: says when its opcode does not exist, and which ones a function has. */
#pragma once

#include "compiler/bridge/machine.h"
#include "compiler/pass/job.h"

enum grapnel_status opcodes_check(struct job *job, const struct rule *rule);

/* The function in the source that the rule's `in` takes the instruction for: the one that holds it, or one that was
 * inlined there. NULL if none. */
const char *opcodes_find_scope(struct job *job, const struct rule *rule, const struct machine_function *function,
                               const struct machine_instruction *instruction);

/* For --opcodes: one line, if the rule takes any of the function. */
void opcodes_print(struct job *job, const struct rule *rule, const struct machine_function *function);
