/* Follows the stack frame through a function. On AArch64 and RISC-V, LLVM's call frame information need only be right
 * at the calls that it knows of, which are never in a prologue, an epilogue or a path that sets no frame up. */
#pragma once

#include "compiler/bridge/machine.h"
#include "compiler/machine/cpus.h"

/* cfas * CFA + number, where the CFA is the stack pointer at the function's entry. */
struct frame_value {
    bool is_known;
    int cfas;
    int64_t number;
};

struct frame {
    bool is_reached;
    unsigned cfa_register; /* as the compiler's directives have it */
    int64_t cfa_offset;
    uint32_t changed; /* the registers that may no longer hold their caller's value */
    struct frame_value values[MACHINE_REGISTERS];
};

struct frames {
    const struct machine_cpu *cpu;
    struct frame *at_block;                          /* at the start of each */
    int64_t saved_at[MACHINE_REGISTERS];             /* from the CFA; 0 if the register is never saved */
    const struct machine_instruction *last_saved_at; /* from here on the compiler's directives tell of them all */
};

void frames_follow(struct frames *frames, const struct machine_cpu *cpu, const struct machine_function *function);
void frames_free(struct frames *frames);
void frame_step(const struct frames *frames, struct frame *frame, const struct machine_instruction *instruction);
/* Whether the register holds the CFA plus a known number. */
bool frame_locates(const struct frame *frame, unsigned which);
/* Whether the stack pointer is at or below the register's saved copy. */
bool frame_holds_slot(const struct frames *frames, const struct frame *frame, unsigned which);
