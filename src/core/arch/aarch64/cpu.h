/* AArch64, as its DWARF ABI numbers the registers. */
#pragma once

#include "core/arch/cpu.h"

#include <elf.h>

static const struct cpu cpu_aarch64 = {
    .name = "AArch64",
    .elf_machine = EM_AARCH64,
    .sp = 31,
    .fp = 29,
    .link = 30,
    .callee_saved = 0x7ffULL << 19, /* x19 to x29 */
    .address_mask = (1ULL << 48) - 1,
    .signal_frame =
        {
            .code = 0xd4000001d2801168, /* mov x8, #__NR_rt_sigreturn; svc #0 */
            .system_call_at = 4,
            .context_at = 128,   /* past siginfo */
            .words_at = 176 + 8, /* past the fault address too */
            .word_count = 33,
            .register_count = 32,
            .pc_word = 32,
            .word_of = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                        16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31},
        },
    .call_relocation = R_AARCH64_JUMP_SLOT,
    .address_relocation = R_AARCH64_GLOB_DAT,
    .data_relocation = R_AARCH64_ABS64,
};
