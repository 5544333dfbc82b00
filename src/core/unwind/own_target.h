/* This process as a target of the general step. Its readers never fault. Signal-safe. */
#pragma once

#include "core/unwind/own_stack.h"
#include "core/unwind/step.h"

/* The ranges are what is known to be readable, and may grow or move. With just one, code and stack would push each
 * other out. */
enum step_result own_step(struct stack_range *stack, struct stack_range *code, struct unwind_frame *frame);

/* This process's memory, where each page outside `range` is tested before it is read. */
struct probed_memory {
    struct memory memory;
    struct stack_range range;
};

struct probed_memory probed_memory_from(struct stack_range readable);
bool own_code_has_rules(uintptr_t address);
