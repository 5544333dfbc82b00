/* x86-64, as its System V ABI numbers the registers. */
#pragma once

#include "core/arch/cpu.h"

#include <elf.h>

static const struct cpu cpu_x86_64 = {
    .name = "x86-64",
    .elf_machine = EM_X86_64,
    .sp = 7,
    .fp = 6,
    .link = 16,
    .call_pushes = true,
    .callee_saved = 1 << 3 | 1 << 6 | 0xf << 12, /* rbx, rbp, r12 to r15 */
    .address_mask = UINT64_MAX,
    .signal_frame =
        {
            .code = 0x0f0000000fc0c748, /* mov $__NR_rt_sigreturn, %rax; syscall */
            .system_call_at = 7,
            .words_at = 40,
            .word_count = 17,
            .register_count = 16,
            .pc_word = 16,
            .word_of = {13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7},
        },
    .call_relocation = R_X86_64_JUMP_SLOT,
    .address_relocation = R_X86_64_GLOB_DAT,
    .data_relocation = R_X86_64_64,
};
