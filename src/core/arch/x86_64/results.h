/* Which of the ABI's result registers an instruction writes. */
#pragma once

#include "core/arch/clobbers.h"
#include "core/arch/x86_64/decode.h"

/* relay.S knows this order. */
enum {
    X86_RAX = 1,
    X86_RDX = 2,
    X86_XMM0 = 4,
    X86_XMM1 = 8,
};

/* Exact for what compilers emit, but for AVX-512, where it may say too much. Leaves out what a callee does. */
unsigned x86_written_results(const struct x86_instruction *instruction);
