/* Steps from a frame to its caller, on any CPU and in any target's memory. Does no I/O. Signal-safe. */
#pragma once

#include "core/arch/cpu.h"
#include "core/image/image.h"

struct unwind_frame {
    struct registers registers;
    /* The pc is that of the next instruction to run, not a return address. */
    bool interrupted;
};

enum step_result {
    STEP_OK,
    STEP_OUTERMOST,
    STEP_NEEDS_REGISTER, /* the rules use a register that is not known */
    STEP_NO_RULES,       /* no CFI, and no usable frame pointer */
    STEP_BAD_RULES,
    STEP_BAD_STACK,
};

/* A call can be a function's last instruction, so its return address may belong to the next one. */
static inline uint64_t unwind_lookup_address(const struct unwind_frame *frame)
{
    return frame->interrupted ? frame->registers.pc : frame->registers.pc - 1;
}

/* `image` holds the frame's code, and is NULL if none does. `frame` changes only on STEP_OK. */
enum step_result unwind_step(const struct cpu *cpu, const struct image *image, struct memory *stack,
                             struct unwind_frame *frame);
