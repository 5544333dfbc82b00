/* Where an AArch64 instruction leads, or what it refers to by its own address. For any host. Signal-safe. */
#pragma once

#include "core/base/cursor.h"
#include "core/base/macros.h"

enum {
    A64_SIZE = 4
};

/* Registers. In most fields the stack pointer's number means the zero register. */
enum {
    A64_IP0 = 16, /* these two are free between a call and its function, and after a return */
    A64_IP1 = 17,
    A64_LINK = 30,
    A64_SP = 31
};

enum a64_kind {
    A64_PLAIN,
    A64_ADDRESS, /* adr and adrp */
    A64_LITERAL, /* a load from `target` */
    A64_BRANCH,  /* on a condition */
    A64_CALL,
    A64_INDIRECT_CALL,
    A64_JUMP, /* this and the rest never go on to the next instruction */
    A64_INDIRECT_JUMP,
    A64_RETURN,
    A64_TRAP
};

struct a64_instruction {
    uint64_t address, target;
    uint32_t word;
    uint8_t kind;
    uint8_t distance_size; /* in bits, of a field that counts instructions; or 0 */
};

static inline unsigned a64_field(uint32_t word, unsigned low, unsigned size)
{
    return word >> low & ((1U << size) - 1);
}

static inline uint64_t a64_signed_field(uint32_t word, unsigned low, unsigned size)
{
    uint64_t sign = 1ULL << (size - 1);
    return (a64_field(word, low, size) ^ sign) - sign;
}

static inline struct a64_instruction a64_decode(uint32_t word, uint64_t address)
{
    static const struct {
        uint32_t mask, value;
        uint8_t kind, distance_at, distance_size;
    } forms[] = {
        {0xfc000000, 0x94000000, A64_CALL, 0, 26},         /* bl */
        {0xfc000000, 0x14000000, A64_JUMP, 0, 26},         /* b */
        {0xff000000, 0x54000000, A64_BRANCH, 5, 19},       /* b.cond */
        {0x7e000000, 0x34000000, A64_BRANCH, 5, 19},       /* cbz, cbnz */
        {0x7e000000, 0x36000000, A64_BRANCH, 5, 14},       /* tbz, tbnz */
        {0x3b000000, 0x18000000, A64_LITERAL, 5, 19},      /* ldr, ldrsw, prfm */
        {0xffffffff, 0xd65f03c0, A64_RETURN, 0, 0},        /* ret */
        {0xfffffbff, 0xd65f0bff, A64_RETURN, 0, 0},        /* retaa, retab */
        {0xfebff000, 0xd61f0000, A64_INDIRECT_JUMP, 0, 0}, /* br, and ret by another register */
        {0xfefff000, 0xd63f0000, A64_INDIRECT_CALL, 0, 0}, /* blr */
        {0xffe0001f, 0xd4200000, A64_TRAP, 0, 0},          /* brk */
        {0xffff0000, 0x00000000, A64_TRAP, 0, 0},          /* udf */
    };
    struct a64_instruction instruction = {.address = address, .word = word};
    if ((word & 0x1f000000) == 0x10000000) {
        uint64_t distance = a64_signed_field(word, 5, 19) << 2 | a64_field(word, 29, 2);
        instruction.kind = A64_ADDRESS;
        instruction.target = word >> 31 ? ((address >> 12) + distance) << 12 : address + distance;
        return instruction;
    }
    bool may_have_form = (word & 0x1c000000) == 0x14000000 || (word & 0x3b000000) == 0x18000000 || !(word >> 16);
    for (size_t i = 0; may_have_form && i < LENGTH_OF(forms); i++) {
        if ((word & forms[i].mask) != forms[i].value)
            continue;
        instruction.kind = forms[i].kind;
        instruction.distance_size = forms[i].distance_size;
        if (forms[i].distance_size)
            instruction.target =
                address + A64_SIZE * a64_signed_field(word, forms[i].distance_at, forms[i].distance_size);
        break;
    }
    return instruction;
}

/* Takes one off `code`. */
static inline bool a64_next(struct cursor *code, struct a64_instruction *instruction)
{
    uint64_t address = code->address;
    if (code->left < A64_SIZE)
        return false;
    *instruction = a64_decode((uint32_t)cursor_unsigned(code, A64_SIZE), address);
    return true;
}

static inline bool a64_is_jump_or_branch(const struct a64_instruction *instruction)
{
    return instruction->kind == A64_JUMP || instruction->kind == A64_BRANCH;
}

static inline bool a64_is_call(const struct a64_instruction *instruction)
{
    return instruction->kind == A64_CALL || instruction->kind == A64_INDIRECT_CALL;
}

static inline bool a64_is_landing_pad(uint32_t word)
{
    return (word & 0xffffff3f) == 0xd503241f; /* bti */
}

/* paciasp and pacibsp, which sign the return address, and are landing pads too. */
static inline bool a64_is_signing(uint32_t word)
{
    return (word & 0xffffffbf) == 0xd503233f;
}

/* ldr xT, [xN, #offset] */
static inline bool a64_is_load(uint32_t word)
{
    return (word & 0xffc00000) == 0xf9400000;
}

/* add xD, xN, #offset */
static inline bool a64_is_add(uint32_t word)
{
    return (word & 0xffc00000) == 0x91000000;
}

/* Of either of those. */
static inline uint64_t a64_offset(uint32_t word)
{
    return a64_field(word, 10, 12) * (a64_is_load(word) ? sizeof(uint64_t) : 1);
}

/* The jump of a switch follows the addition of its table's entry. */
static inline bool a64_is_switch(uint32_t before, const struct a64_instruction *jump)
{
    return jump->kind == A64_INDIRECT_JUMP && before >> 24 == 0x8b &&
           a64_field(before, 0, 5) == a64_field(jump->word, 5, 5);
}
