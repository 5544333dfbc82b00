/* Steps from a frame to its caller, on any CPU and in any target's memory. Does no I/O. Signal-safe. */
#pragma once

#include "core/arch/cpu.h"
#include "core/unwind/eh_frame.h"

#include <grapnel/unwind.h>

struct unwind_frame {
    struct registers registers; /* the pc and the stack pointer at least */
    /* The pc is that of the next instruction to run, not a return address. */
    bool interrupted;
};

/* All but the last are also why a walk ends, and grapnel_walk_end_text puts them in words. */
enum step_result {
    STEP_OUTERMOST = GRAPNEL_WALK_COMPLETE,
    STEP_OK = GRAPNEL_WALK_FULL,
    STEP_NULL_RETURN = GRAPNEL_WALK_NULL_RETURN,
    STEP_NO_RULES = GRAPNEL_WALK_NO_RULES,
    STEP_BAD_RULES = GRAPNEL_WALK_BAD_RULES,
    STEP_BAD_STACK = GRAPNEL_WALK_BAD_STACK,
    STEP_NEEDS_REGISTER = GRAPNEL_WALK_NEEDS_REGISTER,
    STEP_NOT_A_FRAME, /* a bad stack, and this frame's own pc is no return address: leave it out */
};

enum code_kind {
    CODE_WITH_RULES,
    CODE_WITHOUT_RULES,
    CODE_NOT_EXECUTABLE, /* a module's data */
    CODE_IN_NO_MODULE,
};

struct unwind_target {
    const struct cpu *cpu;
    struct memory *stack;
    struct memory *code; /* and all else that is no stack. It may be the same reader. */
    /* Fills `entry` for CODE_WITH_RULES. */
    enum code_kind (*find_rules)(struct unwind_target *target, uint64_t address, struct frame_entry *entry);
};

/* A call can be a function's last instruction, so its return address may belong to the next one. */
static inline uint64_t unwind_lookup_address(const struct unwind_frame *frame)
{
    return frame->interrupted ? frame->registers.pc : frame->registers.pc - 1;
}

/* `frame` changes only on STEP_OK. Forged signal frames can make a loop, so bound the walk. */
enum step_result unwind_to_caller(struct unwind_target *target, struct unwind_frame *frame);

/* What `find_rules` says of an image with a search table. */
enum code_kind unwind_find_in_image(const struct image *image, uint64_t address, struct frame_entry *entry);

bool unwind_is_signal_trampoline(const struct cpu *cpu, struct memory *code, uint64_t address);
