/* RISC-V 64, as its psABI numbers the registers. grapnel reads its files, but does not run on it. */
#pragma once

#include "core/arch/cpu.h"

#include <elf.h>

static const struct cpu cpu_riscv64 = {
    .name = "RISC-V 64",
    .elf_machine = EM_RISCV,
    .sp = 2,
    .fp = 8,
    .callee_saved = 3 << 8 | 0x3ff << 18, /* s0 to s11 */
    .address_mask = UINT64_MAX,
    .frame_record_at = -16,
    .call_relocation = R_RISCV_JUMP_SLOT,
    .address_relocation = R_RISCV_64,
    .data_relocation = R_RISCV_64,
};
