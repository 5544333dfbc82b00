/* x86-64, as its System V ABI numbers the registers. */
#pragma once

#include "core/arch/cpu.h"

#include <elf.h>

static const struct cpu cpu_x86_64 = {
    .name = "x86-64",
    .elf_machine = EM_X86_64,
    .sp = 7,
    .fp = 6,
    .callee_saved = 1 << 3 | 1 << 6 | 0xf << 12, /* rbx, rbp, r12 to r15 */
    .address_mask = UINT64_MAX,
    .call_relocation = R_X86_64_JUMP_SLOT,
    .address_relocation = R_X86_64_GLOB_DAT,
    .data_relocation = R_X86_64_64,
};
