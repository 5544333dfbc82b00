/* Works out a frame pointer that is not known from the code that set it. Signal-safe. */
#pragma once

#include "core/unwind/step.h"

/* How far the frame pointer is above the stack pointer at `pc`, in the function of `entry`. False unless that is the
 * same on every way there: not with alloca, nor with arguments on the stack. Only for x86-64. */
bool prologue_frame_size(const struct cpu *cpu, struct memory *code, const struct frame_entry *entry, uint64_t pc,
                         uint64_t *size);
