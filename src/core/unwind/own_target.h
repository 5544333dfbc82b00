/* This process as a target of the general step. Its readers never fault. Signal-safe. */
#pragma once

#include "core/unwind/own_stack.h"
#include "core/unwind/step.h"

/* The ranges are what is known to be readable, and may grow or move. With just one, code and stack would push each
 * other out. */
enum step_result own_step(struct stack_range *stack, struct stack_range *code, struct unwind_frame *frame);
