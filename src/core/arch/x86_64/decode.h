/* Decodes just enough of an x86-64 instruction to move it: its length, and what in it is relative to its address.
 *
 * Zydis would do, but distributions ship it only as a shared library with unversioned symbols. As a dependency of the
 * preloaded agent it would take the place of a host's own copy. The tests hold this decoder to Zydis instead. */
#pragma once

#include "core/base/cursor.h"

enum {
    X86_MAX_LENGTH = 15,
    X86_EVEX = 0x62
};

enum {
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8
};

/* Values of the fields of ModRM and SIB. */
enum {
    REGISTERS = 3, /* as the mode */
    HAS_SIB = 4,   /* as the operand */
    STACK_POINTER = 4,
    NO_BASE = 5
};

enum x86_kind {
    X86_PLAIN,
    X86_PADDING,      /* nop or int3 */
    X86_JUMP,         /* to `target` */
    X86_BRANCH,       /* to `target`, on the condition in the opcode's low bits */
    X86_CALL,         /* of `target` */
    X86_OTHER_BRANCH, /* to `target`, with no long form: loop, jrcxz, xbegin */
    X86_INDIRECT_CALL,
    X86_END, /* never goes on to the next: a return, an indirect jump, hlt, ud2 */
};

struct x86_instruction {
    uint64_t address;
    const uint8_t *bytes;
    uint64_t target; /* of a branch, or of a RIP-relative operand */
    uint8_t length;
    uint8_t kind;
    uint8_t displacement_at; /* where a RIP-relative operand's 32 bits are; 0 if there is none */

    uint8_t map, opcode, modrm, rex;
    uint8_t modrm_at;      /* 0 if it has none */
    uint8_t prefix;        /* the one that picks among vector operations, or 0 */
    uint8_t vector_prefix; /* the first byte of VEX, EVEX or XOP; or 0 */
    bool is_wide;          /* of more than 128 bits, or of AVX-512 */
    uint8_t third;         /* the register that such a prefix names */
};

/* Takes one instruction off `code`. False if it is cut short or has no meaning in 64-bit mode. Signal-safe. */
bool x86_decode(struct cursor *code, struct x86_instruction *instruction);

/* Passes over what need not be decoded, several times as fast. It stops before any instruction that may be invalid,
 * jump indirectly, branch to one of `size` bytes at `low`, or hold the byte at `end`; and before some others. */
void x86_skim(struct cursor *code, uint64_t end, uint64_t low, uint64_t size);

static inline bool x86_is_branch(const struct x86_instruction *instruction)
{
    return instruction->kind >= X86_JUMP && instruction->kind <= X86_OTHER_BRANCH;
}

static inline bool x86_is_indirect_jump(const struct x86_instruction *instruction)
{
    return instruction->kind == X86_END && instruction->map == 0 && instruction->opcode == 0xff;
}

static inline bool x86_has_sib(const struct x86_instruction *instruction)
{
    return instruction->modrm_at && instruction->modrm >> 6 != REGISTERS && (instruction->modrm & 7) == HAS_SIB;
}

/* Whether its memory operand is based on rsp; or on r12, which is not told apart. */
static inline bool x86_may_address_stack(const struct x86_instruction *instruction)
{
    return x86_has_sib(instruction) && (instruction->bytes[instruction->modrm_at + 1] & 7) == STACK_POINTER;
}

static inline bool x86_ends_flow(const struct x86_instruction *instruction)
{
    return instruction->kind == X86_JUMP || instruction->kind == X86_END;
}
