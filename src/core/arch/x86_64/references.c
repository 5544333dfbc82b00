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
    RIP_RELATIVE = 0x05,
    STRETCH = 64,
    CLOSE = 128 << 10,
    READ_AHEAD = 4096 /* the processor's own stops at each page */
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

/* A bit for each of 16 distances in a row that may lead there. `origin` is as the first one's. */
static unsigned which_lead_there(const uint8_t *distances, uint32_t origin, uint32_t size)
{
    typedef uint32_t lanes __attribute__((vector_size(16)));
    lanes origins = origin + (lanes){0, 4, 8, 12};
    lanes found = {0};
#pragma GCC unroll 4
    for (uint32_t i = 0; i < 4; i++) {
        lanes each;
        memcpy(&each, distances + i, sizeof each);
        found |= (lanes)(each + origins + i < size) & 0x80U << 8 * i;
    }
    return (unsigned)_mm_movemask_epi8((__m128i)found);
}

/* The same for those that follow what may be an opcode. Where the targets lie wide apart, most numbers lead there. */
static unsigned which_follow_opcodes(const uint8_t *distances, bool only_branches)
{
    typedef uint8_t lanes __attribute__((vector_size(16)));
    lanes first;
    lanes last;
    memcpy(&first, distances - 2, sizeof first);
    memcpy(&last, distances - 1, sizeof last);
    lanes found = (lanes)(((last | 1) == JUMP_OPCODE) | ((first == ESCAPE) & ((last & 0xf0) == 0x80)));
    if (!only_branches)
        found |= (lanes)((last & MODRM_PLACE) == RIP_RELATIVE);
    return (unsigned)_mm_movemask_epi8((__m128i)found);
}

/* Quicker, and only by the upper halves of a stretch of distances. That rules out most, if the targets lie close. */
static bool any_may_lead_there(const uint8_t *distances, uint32_t origin, uint32_t size)
{
    uint32_t lowest = -(origin + STRETCH);
    __m128i shift = _mm_set1_epi16((int16_t)(INT16_MIN - (int32_t)(lowest >> 16)));
    __m128i least = _mm_set1_epi16(INT16_MAX);
#pragma GCC unroll 8
    for (size_t i = 0; i < STRETCH / 8; i++) {
        __m128i halves = _mm_loadu_si128((const __m128i_u *)(distances + sizeof(int16_t) + i / 2 * 16 + i % 2));
        least = _mm_min_epi16(least, _mm_add_epi16(halves, shift));
    }
    int32_t spread = (int32_t)(((lowest & UINT16_MAX) + STRETCH + size) >> 16);
    return _mm_movemask_epi8(_mm_cmplt_epi16(least, _mm_set1_epi16((int16_t)(INT16_MIN + spread + 1))));
}

/* Moves on to the next stretch with distances that may be of use; at the edges, to the next one. False at the end. */
static bool find_candidates(struct reference_search *search, uint32_t origin)
{
    const struct cursor *code = &search->code;
    uint32_t size = (uint32_t)search->size;
    size_t at = search->at + 1;
    for (; at > 1 && size == search->size && at + STRETCH + sizeof(int32_t) <= code->left; at += STRETCH) {
        __builtin_prefetch(code->data + LESSER(at + READ_AHEAD, code->left));
        if (size <= CLOSE && !any_may_lead_there(code->data + at, origin + (uint32_t)at, size))
            continue;
        uint64_t found = 0;
#pragma GCC unroll 4
        for (size_t part = 0; part < STRETCH; part += 16)
            found |= (uint64_t)which_lead_there(code->data + at + part, origin + (uint32_t)(at + part), size) << part;
        if (!found)
            continue;
#pragma GCC unroll 4
        for (size_t part = 0; part < STRETCH; part += 16)
            search->candidates |=
                found & (uint64_t)which_follow_opcodes(code->data + at + part, search->wants_only_branches) << part;
        search->at = at + STRETCH - 1;
        if (search->candidates)
            return true;
    }
    if (at + sizeof(int32_t) > code->left)
        return false;
    search->at = at;
    search->candidates = UINT64_C(1) << (STRETCH - 1);
    return true;
}

bool code_next_far_reference(struct reference_search *search, struct code_reference *reference)
{
    const struct cursor *code = &search->code;
    uint64_t origin = code->address + sizeof(int32_t) - search->low;
    while (search->candidates || find_candidates(search, (uint32_t)origin)) {
        size_t at = search->at + (size_t)__builtin_ctzll(search->candidates) - (STRETCH - 1);
        search->candidates &= search->candidates - 1;
        int32_t distance;
        memcpy(&distance, code->data + at, sizeof distance);
        uint64_t offset = origin + at + (uint64_t)distance;
        if (offset < search->size && read_reference(code->data + at, at > 1, reference)) {
            reference->from = code->address + at - 1;
            reference->operand = code->address + at;
            reference->to = search->low + offset;
            return true;
        }
    }
    return false;
}

void code_skip_toward(struct cursor *function, uint64_t address)
{
    struct cursor rest = *function;
    for (struct x86_instruction instruction; rest.address <= address;) {
        x86_skim(&rest, address, 0, 0);
        *function = rest;
        if (!x86_decode(&rest, &instruction))
            return;
    }
}

bool code_confirms_reference(struct cursor function, const struct code_reference *reference)
{
    code_skip_toward(&function, reference->from);
    struct x86_instruction instruction;
    return !x86_decode(&function, &instruction) || instruction.target == reference->to;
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
