/* The ways to recover a caller's registers from its callee's. step.c chooses among them. Signal-safe. */
#pragma once

#include "core/unwind/step.h"

struct stepper {
    const struct cpu *cpu;
    struct memory *stack;
    const struct registers *callee;
    struct unwind_frame caller; /* the result */
};

enum step_result step_by_rules(struct stepper *stepper, const struct frame_entry *entry, uint64_t address);
enum step_result step_by_frame_pointer(struct stepper *stepper);
/* For a callee that has not touched the stack yet, or has put it all back. */
enum step_result step_from_entry(struct stepper *stepper);
/* For a callee that is the signal trampoline. */
enum step_result step_by_signal_frame(struct stepper *stepper);
