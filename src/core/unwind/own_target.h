/* This process as a target of the general step. Its readers never fault. Signal-safe. */
#pragma once

#include "core/unwind/own_stack.h"
#include "core/unwind/step.h"

/* `stack` is what is known to be readable, and may grow or move. */
enum step_result own_step(struct stack_range *stack, struct unwind_frame *frame);
