#include "core/arch/references.h"

#include "core/arch/x86_64/decode.h"
#include "core/arch/x86_64/jumps.h"

enum {
    CALL_OPCODE = 0xe8,
    ESCAPE = 0x0f,
    LEA_OPCODE = 0x8d,
    MODRM_PLACE = 0xc7,
    RIP_RELATIVE = 0x05
};

bool code_next_far_reference(struct cursor *code, struct code_reference *reference)
{
    const uint8_t *bytes = code->data;
    for (size_t at = 0; at + JUMP_SIZE <= code->left; at++) {
        uint8_t first = bytes[at];
        uint8_t second = bytes[at + 1];
        bool has_long_opcode =
            (first == ESCAPE && second >> 4 == 8) || (first == LEA_OPCODE && (second & MODRM_PLACE) == RIP_RELATIVE);
        size_t end = at + JUMP_SIZE + has_long_opcode;
        if (!(first == CALL_OPCODE || first == JUMP_OPCODE || has_long_opcode) || end > code->left)
            continue;
        int32_t distance;
        memcpy(&distance, bytes + end - sizeof distance, sizeof distance);
        *reference = (struct code_reference){
            .from = code->address + at,
            .to = code->address + end + (uint64_t)distance,
            .kind = first == CALL_OPCODE  ? REFERENCE_CALL
                    : first == LEA_OPCODE ? REFERENCE_ADDRESS
                                          : REFERENCE_JUMP,
        };
        cursor_take(code, at + 1);
        return true;
    }
    return false;
}

bool code_next_near_reference(struct cursor *code, struct code_reference *reference)
{
    for (struct x86_instruction instruction; x86_decode(code, &instruction);) {
        if (x86_is_branch(&instruction) && instruction.length < JUMP_SIZE) {
            *reference = (struct code_reference){instruction.address, instruction.target, REFERENCE_JUMP};
            return true;
        }
    }
    return false;
}
