#include "core/arch/references.h"

#include "core/arch/x86_64/decode.h"
#include "core/arch/x86_64/jumps.h"
#include "core/base/macros.h"

#include <emmintrin.h>

enum {
    CALL_OPCODE = 0xe8,
    ESCAPE = 0x0f,
    LOAD_OPCODE = 0x8b,
    LEA_OPCODE = 0x8d,
    INDIRECT = 0xff,
    MODRM_PLACE = 0xc7,
    RIP_RELATIVE = 0x05
};

static bool is_call_or_jump(uint8_t modrm)
{
    return (modrm >> 3 & 7) == 2 || (modrm >> 3 & 7) == 4;
}

/* The bytes before a distance say what it is. */
static bool read_reference(const uint8_t *distance, bool has_two_before, struct code_reference *reference)
{
    uint8_t first = has_two_before ? distance[-2] : 0;
    uint8_t last = distance[-1];
    if ((last & MODRM_PLACE) == RIP_RELATIVE) {
        reference->kind = first == LEA_OPCODE    ? REFERENCE_ADDRESS
                          : first == LOAD_OPCODE ? REFERENCE_LOAD
                                                 : REFERENCE_THROUGH;
        if (first != ESCAPE)
            return first == LEA_OPCODE || first == LOAD_OPCODE || (first == INDIRECT && is_call_or_jump(last));
    }
    reference->kind = last == CALL_OPCODE ? REFERENCE_CALL : REFERENCE_JUMP;
    return last == CALL_OPCODE || last == JUMP_OPCODE || (first == ESCAPE && last >> 4 == 8);
}

/* Whether any of 16 distances in a row may lead there. `origin` is as the first one's. */
static bool any_leads_there(const uint8_t *distances, uint32_t origin, uint32_t size)
{
    typedef uint32_t lanes __attribute__((vector_size(16)));
    lanes origins = origin + (lanes){0, 4, 8, 12};
    lanes found = {0};
#pragma GCC unroll 4
    for (uint32_t i = 0; i < 4; i++) {
        lanes each;
        memcpy(&each, distances + i, sizeof each);
        found |= (lanes)(each + origins + i < size);
    }
    return _mm_movemask_epi8((__m128i)found);
}

bool code_next_far_reference(struct reference_search *search, struct code_reference *reference)
{
    const struct cursor *code = &search->code;
    const uint8_t *bytes = code->data;
    uint64_t origin = code->address + sizeof(int32_t) - search->low;
    uint64_t size = search->size;
    for (size_t at = search->at + 1, end = code->left; at + sizeof(int32_t) <= end; at++) {
        while (at % 16 == 0 && size <= UINT32_MAX && at + 16 + sizeof(int32_t) <= end &&
               !any_leads_there(bytes + at, (uint32_t)(origin + at), (uint32_t)size))
            at += 16;
        int32_t distance;
        memcpy(&distance, bytes + at, sizeof distance);
        uint64_t offset = origin + at + (uint64_t)distance;
        if (UNLIKELY(offset < size) && read_reference(bytes + at, at > 1, reference)) {
            reference->from = code->address + at - 1;
            reference->operand = code->address + at;
            reference->to = search->low + offset;
            search->at = at;
            return true;
        }
    }
    return false;
}

bool code_confirms_reference(struct cursor function, const struct code_reference *reference)
{
    for (struct x86_instruction instruction; x86_decode(&function, &instruction);)
        if (function.address > reference->from)
            return instruction.target == reference->to;
    return true;
}

bool code_next_near_reference(struct cursor *code, struct code_reference *reference)
{
    for (struct x86_instruction instruction; x86_decode(code, &instruction);) {
        if (x86_is_branch(&instruction) && instruction.length < JUMP_SIZE) {
            *reference = (struct code_reference){instruction.address, instruction.target, REFERENCE_JUMP, 0};
            return true;
        }
    }
    return false;
}
