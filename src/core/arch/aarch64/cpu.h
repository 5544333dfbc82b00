/* AArch64, as its DWARF ABI numbers the registers. */
#pragma once

#include "core/arch/cpu.h"

#include <elf.h>

static const struct cpu cpu_aarch64 = {
    .name = "AArch64",
    .elf_machine = EM_AARCH64,
    .sp = 31,
    .fp = 29,
    .callee_saved = 0x7ffULL << 19, /* x19 to x29 */
    .address_mask = (1ULL << 48) - 1,
    .signal_frame =
        {
            .code = 0xd4000001d2801168,    /* mov x8, #__NR_rt_sigreturn; svc #0 */
            .registers_at = 128 + 176 + 8, /* past siginfo, the head of ucontext, and the fault address */
        },
    .call_relocation = R_AARCH64_JUMP_SLOT,
    .address_relocation = R_AARCH64_GLOB_DAT,
    .data_relocation = R_AARCH64_ABS64,
};
