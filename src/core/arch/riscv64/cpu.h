/* RISC-V 64, as its psABI numbers the registers. grapnel reads its files, but does not run on it. */
#pragma once

#include "core/arch/cpu.h"

#include <elf.h>

static const struct cpu cpu_riscv64 = {
    .name = "RISC-V 64",
    .elf_machine = EM_RISCV,
    .sp = 2,
    .fp = 8,
    .link = 1,
    .callee_saved = 3 << 8 | 0x3ff << 18, /* s0 to s11 */
    .address_mask = UINT64_MAX,
    .frame_record_at = -16,
    .signal_frame =
        {
            .code = 0x0000007308b00893, /* li a7, __NR_rt_sigreturn; ecall */
            .system_call_at = 4,
            .context_at = 128, /* past siginfo */
            .words_at = 176,
            .word_count = 32,
            .register_count = 32,
            .pc_word = 0, /* in the place of x0, which no rule uses */
            .word_of = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                        16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31},
        },
    .call_relocation = R_RISCV_JUMP_SLOT,
    .address_relocation = R_RISCV_64,
    .data_relocation = R_RISCV_64,
};
