/* Which registers an AArch64 instruction reads and writes. Signal-safe. */
#pragma once

#include "core/arch/aarch64/instruction.h"

/* A bit per register. The last of the general ones is the stack pointer, and set only where it is an address. */
struct a64_operands {
    uint32_t read, written;
    uint32_t written_vectors;
    bool is_scalable; /* SVE, for which the sets say too much */
};

/* Leaves out what a callee does. */
struct a64_operands a64_operands_of(uint32_t word);
