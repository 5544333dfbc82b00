/* Follows a function's address through the registers of compiled code, along every branch. */
#include "core/arch/references.h"

#include "core/arch/places.h"
#include "core/arch/x86_64/decode.h"
#include "core/arch/x86_64/labels.h"

/* Sets of registers, by their numbers in an instruction. */
enum {
    RESULTS = 1 << 0 | 1 << 2,
    ARGUMENTS = 1 << 1 | 1 << 2 | 1 << 6 | 1 << 7 | 1 << 8 | 1 << 9,
    KEPT_BY_CALLS = 1 << 3 | 1 << 5 | 0xf << 12
};

enum {
    PUSH = 0x50,
    POP = 0x58,
    STORE = 0x89,
    LOAD = 0x8b,
    LEA = 0x8d,
    MOVE_NUMBER = 0xb8,
    RETURN = 0xc3,
    HALT = 0xf4
};

struct flow {
    struct cursor function;
    const struct surroundings *surroundings;
    bool asks_about_calls;
    unsigned uses;
    uint16_t holders_in_cases;
    struct places places;
};

static uint16_t register_bit(unsigned low_bits, bool is_extended)
{
    return (uint16_t)(1U << ((low_bits & 7) + (is_extended ? 8 : 0)));
}

static uint16_t first_operand(const struct x86_instruction *instruction)
{
    return instruction->modrm_at ? register_bit(instruction->modrm >> 3, instruction->rex & REX_R) : 0;
}

/* None if it is in memory. */
static uint16_t second_operand(const struct x86_instruction *instruction)
{
    return instruction->modrm_at && instruction->modrm >> 6 == 3
               ? register_bit(instruction->modrm, instruction->rex & REX_B)
               : 0;
}

static void keep_if(struct flow *flow, unsigned holders)
{
    flow->uses |= holders ? POINTER_IS_KEPT : 0;
}

static void go_to(struct flow *flow, uint64_t address, uint16_t holders)
{
    uint64_t offset = address - flow->function.address;
    if (offset >= flow->function.left) {
        keep_if(flow, holders & (ARGUMENTS | KEPT_BY_CALLS));
        return;
    }
    if (!places_add(&flow->places, (uint32_t)offset, holders))
        keep_if(flow, holders);
}

static void go_to_case(uint64_t address, void *context)
{
    struct flow *flow = context;
    go_to(flow, address, flow->holders_in_cases);
}

/* With no table to go by, any code that nothing falls into may be a case. */
static void go_to_cases(struct flow *flow, uint16_t holders)
{
    holders &= (uint16_t)~flow->holders_in_cases;
    flow->holders_in_cases |= holders;
    if (!holders || x86_visit_cases(flow->function, flow->surroundings->module, go_to_case, flow))
        return;
    struct cursor rest = flow->function;
    for (struct x86_instruction instruction; x86_decode(&rest, &instruction) && rest.left;)
        if (x86_ends_flow(&instruction))
            go_to(flow, rest.address, holders);
}

/* Which of its two operands are general registers. A ModRM's middle field may be part of the opcode instead. */
static uint16_t general_operands(const struct x86_instruction *instruction)
{
    unsigned opcode = instruction->opcode;
    uint16_t both = first_operand(instruction) | second_operand(instruction);
    if (instruction->map == 0)
        return opcode < 0x70 || (opcode >= 0x84 && opcode <= LEA) ? both
               : (opcode & 0xf8) == 0xd8                          ? 0
                                                                  : second_operand(instruction);
    bool has_vector = instruction->map == 1 ? opcode == 0x6e || opcode == 0x7e
                                            : opcode == 0x22 || opcode == 0x7c; /* movq; pinsrq, vpbroadcastq */
    bool is_integer = instruction->map == 1 && !instruction->vector_prefix &&
                      (opcode >> 4 == 4 || (opcode >= 0xaf && opcode <= 0xc1));
    return has_vector ? second_operand(instruction) : is_integer ? both : 0;
}

/* The registers that hold the pointer after an instruction that does not branch. */
static uint16_t step(struct flow *flow, const struct x86_instruction *instruction, uint16_t holders)
{
    unsigned opcode = instruction->map == 0 ? instruction->opcode : 0;
    uint16_t in_opcode = register_bit(opcode, instruction->rex & REX_B);
    uint16_t first = first_operand(instruction);
    uint16_t second = second_operand(instruction);
    if ((opcode & 0xf8) == POP || (opcode & 0xf8) == MOVE_NUMBER)
        return holders & (uint16_t)~in_opcode;
    if (opcode == LEA)
        return holders & (uint16_t)~first;
    if ((instruction->rex & REX_W) && (opcode == LOAD || (opcode == STORE && second))) {
        uint16_t to = opcode == LOAD ? first : second;
        return holders & (opcode == LOAD ? second : first) ? holders | to : holders & (uint16_t)~to;
    }
    uint16_t touched = holders & ((opcode & 0xf8) == PUSH ? in_opcode : general_operands(instruction));
    /* Nothing reads a part of an address. So it is overwritten, or this path is not the pointer's. */
    bool is_whole = (instruction->rex & REX_W) || (opcode & 0xf8) == PUSH || instruction->vector_prefix;
    bool is_overwritten = opcode == 0x63 || opcode == 0xc7 || opcode == 0x69 || opcode == 0x6b ||
                          (instruction->map == 1 && (instruction->opcode == 0x7e || instruction->opcode >> 4 == 0xb) &&
                           instruction->opcode != 0xb1);
    keep_if(flow, is_whole && !is_overwritten ? touched : 0);
    return holders & (uint16_t)~touched;
}

/* The same for a call, or for an indirect jump, which may be a tail call. */
static uint16_t step_call(struct flow *flow, const struct x86_instruction *instruction, uint16_t holders)
{
    uint16_t callee = holders & second_operand(instruction);
    flow->uses |= callee ? POINTER_IS_CALLED : 0;
    keep_if(flow, holders & ARGUMENTS & ~(unsigned)callee);
    if (x86_is_indirect_jump(instruction) && !callee && !instruction->displacement_at)
        go_to_cases(flow, holders);
    holders &= KEPT_BY_CALLS;
    bool is_over =
        holders && flow->asks_about_calls && instruction->target &&
        flow->surroundings->never_returns(flow->surroundings, instruction->target, instruction->displacement_at);
    return is_over ? 0 : holders;
}

static void follow(struct flow *flow, struct place place)
{
    struct cursor rest = flow->function;
    cursor_take(&rest, place.offset);
    uint16_t holders = (uint16_t)place.holders;
    for (struct x86_instruction instruction; holders && x86_decode(&rest, &instruction);) {
        if (x86_is_indirect_jump(&instruction) || instruction.kind == X86_CALL ||
            instruction.kind == X86_INDIRECT_CALL) {
            holders = step_call(flow, &instruction, holders);
        } else if (x86_is_branch(&instruction)) {
            go_to(flow, instruction.target, holders);
        } else if (instruction.kind == X86_END) {
            keep_if(flow, instruction.opcode == RETURN ? holders & RESULTS : 0);
        } else if (instruction.kind != X86_PADDING) {
            holders = step(flow, &instruction, holders);
        }
        if (x86_ends_flow(&instruction))
            return;
        /* So that no stretch of code is walked again for each branch before it. */
        if (instruction.kind == X86_BRANCH && rest.left) {
            go_to(flow, rest.address, holders);
            return;
        }
    }
}

static void follow_all(struct flow *flow, uint64_t start, uint16_t holders)
{
    flow->uses = flow->holders_in_cases = 0;
    flow->places.count = 0;
    go_to(flow, start, holders);
    for (size_t i = 0; i < flow->places.count && flow->uses != (POINTER_IS_CALLED | POINTER_IS_KEPT); i++)
        follow(flow, flow->places.items[i]);
}

bool code_never_returns(struct cursor function)
{
    struct cursor rest = function;
    struct x86_instruction instruction;
    while (x86_decode(&rest, &instruction))
        if (x86_is_branch(&instruction)
                ? instruction.kind != X86_CALL && instruction.target - function.address >= function.left
                : instruction.kind == X86_END && instruction.map == 0 && instruction.opcode != HALT)
            return false;
    return function.left && !rest.left;
}

unsigned code_uses_of_load(struct cursor function, const struct code_reference *reference,
                           const struct surroundings *surroundings)
{
    struct flow flow;
    flow.surroundings = surroundings;
    flow.function = function;
    struct x86_instruction load = {0};
    while (function.address <= reference->from && x86_decode(&function, &load))
        continue;
    /* Asking is slow, and can only take uses away. */
    flow.asks_about_calls = false;
    follow_all(&flow, function.address, first_operand(&load));
    flow.asks_about_calls = true;
    if (flow.uses == (POINTER_IS_CALLED | POINTER_IS_KEPT))
        follow_all(&flow, function.address, first_operand(&load));
    return flow.uses;
}
