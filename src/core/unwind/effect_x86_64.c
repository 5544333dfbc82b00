#include "core/unwind/effect.h"

#include "core/arch/x86_64/cpu.h"
#include "core/arch/x86_64/decode.h"

#ifdef __x86_64__ /* the length decoder is built for its own CPU only */

enum {
    WORD = 8,
    REX = 0x40,
};

/* A ModRM byte's middle field, where it is part of the opcode. */
enum {
    TEST = 0,
    ADD = 0,
    SUBTRACT = 5,
    PUSH = 6,
    COMPARE = 7
};

struct operands {
    unsigned operation, number; /* the middle field, read either way */
    bool in_memory;
    unsigned base; /* the other register, or that of the address */
    uint64_t offset;
};

static unsigned dwarf_number(unsigned low_bits, bool is_extended)
{
    static const uint8_t first_eight[] = {0, 2, 1, 3, 7, 6, 4, 5};
    return is_extended ? 8 + (low_bits & 7) : first_eight[low_bits & 7];
}

static struct operands take_operands(struct cursor *bytes, unsigned rex)
{
    const unsigned has_sib = 4;
    const unsigned no_index = 4;
    const unsigned no_base = 5;
    unsigned modrm = cursor_byte(bytes);
    unsigned mode = modrm >> 6;
    struct operands operands = {modrm >> 3 & 7, dwarf_number(modrm >> 3, rex & REX_R), .in_memory = mode != 3};
    bool uses_sib = operands.in_memory && (modrm & 7) == has_sib;
    unsigned last = uses_sib ? cursor_byte(bytes) : modrm;
    bool is_indexed = uses_sib && ((last >> 3 & 7) != no_index || rex & REX_X);
    operands.base = is_indexed || (mode == 0 && (last & 7) == no_base) ? NEVER_KNOWN : dwarf_number(last, rex & REX_B);
    if (mode == 1 || mode == 2)
        operands.offset = (uint64_t)cursor_signed(bytes, mode == 1 ? 1 : 4);
    return operands;
}

static void push(struct effect *effect, unsigned number)
{
    effect_add(effect, MOVE_STORE, number, cpu_x86_64.sp, (uint64_t)-WORD);
    effect_add(effect, MOVE_SET, cpu_x86_64.sp, cpu_x86_64.sp, (uint64_t)-WORD);
}

static void pop(struct effect *effect, unsigned number)
{
    effect_add(effect, MOVE_LOAD, number, cpu_x86_64.sp, 0);
    effect_add(effect, MOVE_SET, cpu_x86_64.sp, cpu_x86_64.sp, WORD);
}

/* Into the register that only DWARF has. Other operands may be stale: most instructions are not spelled out. */
static unsigned load_relative_operand(const struct x86_instruction *instruction, struct effect *effect)
{
    if (!instruction->displacement_at)
        return NEVER_KNOWN;
    effect_add(effect, MOVE_LOAD, cpu_x86_64.link, ALWAYS_ZERO, instruction->target);
    return cpu_x86_64.link;
}

static void add_wide_operation(unsigned opcode, struct operands operands, struct cursor rest, struct effect *effect)
{
    bool has_immediate = (opcode == 0x81 || opcode == 0x83) && !operands.in_memory;
    bool is_arithmetic = opcode < 0x38 && ((opcode & 7) == 3 || ((opcode & 7) == 1 && !operands.in_memory));
    if (opcode == 0x89 && operands.in_memory) { /* mov */
        effect_add(effect, MOVE_STORE, operands.number, operands.base, operands.offset);
    } else if (opcode == 0x89) {
        effect_add(effect, MOVE_SET, operands.base, operands.number, 0);
    } else if (opcode == 0x8b || opcode == 0x8d) { /* mov, lea */
        enum move_kind kind = opcode == 0x8b && operands.in_memory ? MOVE_LOAD : MOVE_SET;
        effect_add(effect, kind, operands.number, operands.base, operands.offset);
    } else if (has_immediate && (operands.operation == ADD || operands.operation == SUBTRACT)) {
        uint64_t amount = (uint64_t)cursor_signed(&rest, opcode == 0x83 ? 1 : 4);
        effect_add(effect, MOVE_SET, operands.base, operands.base, operands.operation == ADD ? amount : -amount);
    } else if (has_immediate || is_arithmetic) {
        effect_add(effect, MOVE_SET, is_arithmetic && opcode & 2 ? operands.number : operands.base, NEVER_KNOWN, 0);
    } else {
        effect->is_partial = true;
    }
}

static bool sets_only_flags(unsigned opcode, unsigned operation)
{
    return (opcode >= 0x38 && opcode <= 0x3d) || opcode == 0x84 || opcode == 0x85 ||
           (opcode >= 0x80 && opcode <= 0x83 && operation == COMPARE) ||
           ((opcode == 0xf6 || opcode == 0xf7) && operation == TEST);
}

static void add_moves(const struct x86_instruction *instruction, struct effect *effect)
{
    struct cursor bytes = cursor_over(instruction->bytes, instruction->length, 0);
    unsigned opcode = cursor_byte(&bytes);
    bool is_thread_local = opcode == 0x64;
    opcode = is_thread_local ? cursor_byte(&bytes) : opcode;
    unsigned rex = (opcode & 0xf0) == REX ? opcode : 0;
    opcode = rex ? cursor_byte(&bytes) : opcode;
    struct operands operands = take_operands(&bytes, rex);
    if (is_thread_local && operands.in_memory)
        operands.base = NEVER_KNOWN;

    if ((opcode & 0xf8) == 0x50) {
        push(effect, dwarf_number(opcode, rex & REX_B));
    } else if ((opcode & 0xf8) == 0x58) {
        pop(effect, dwarf_number(opcode, rex & REX_B));
    } else if (opcode == 0x68 || opcode == 0x6a || opcode == 0x9c || (opcode == 0xff && operands.operation == PUSH)) {
        push(effect, load_relative_operand(instruction, effect));
    } else if (opcode == 0x8f || opcode == 0x9d) { /* pop to memory, or to the flags */
        pop(effect, NEVER_KNOWN);
    } else if (opcode == 0xc9) { /* leave */
        effect_add(effect, MOVE_SET, cpu_x86_64.sp, cpu_x86_64.fp, 0);
        pop(effect, cpu_x86_64.fp);
    } else if (!sets_only_flags(opcode, operands.operation)) {
        if (rex & REX_W)
            add_wide_operation(opcode, operands, bytes, effect);
        else
            effect->is_partial = true;
    }
}

static enum flow flow_at_end(const struct x86_instruction *instruction)
{
    for (size_t i = 0; i < instruction->length; i++) {
        if (instruction->bytes[i] == 0xc2 || instruction->bytes[i] == 0xc3)
            return FLOW_RETURN;
        if (instruction->bytes[i] == 0xff)
            return FLOW_INDIRECT;
    }
    return FLOW_TRAP;
}

bool effect_of_x86_64(struct cursor *code, struct effect *effect)
{
    static const uint8_t flows[] = {
        [X86_JUMP] = FLOW_JUMP, [X86_BRANCH] = FLOW_BRANCH,      [X86_OTHER_BRANCH] = FLOW_BRANCH,
        [X86_CALL] = FLOW_CALL, [X86_INDIRECT_CALL] = FLOW_CALL, [X86_END] = FLOW_TRAP,
    };
    struct x86_instruction instruction;
    /* Zeros are an instruction, but nobody's. */
    if (!x86_decode(code, &instruction) || (instruction.bytes[0] == 0 && instruction.bytes[1] == 0))
        return false;
    effect->flow = instruction.kind == X86_END ? (uint8_t)flow_at_end(&instruction) : flows[instruction.kind];
    effect->target = effect->flow == FLOW_INDIRECT ? load_relative_operand(&instruction, effect) : instruction.target;
    if (instruction.kind == X86_PLAIN)
        add_moves(&instruction, effect);
    else if (instruction.bytes[0] == 0xcc)
        effect->flow = FLOW_TRAP;
    return true;
}

#endif
