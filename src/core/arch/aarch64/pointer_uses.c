/* What compiled code does with a function's address, once it has loaded it. */
#include "core/arch/aarch64/references.h"

#include "core/arch/aarch64/flow.h"

enum {
    RESULTS = 0x3,
    ARGUMENTS = 0xff,
    KEPT_BY_CALLS = 0x7ff << 19
};

struct pointer_flow {
    struct a64_flow flow;
    const struct surroundings *surroundings;
    unsigned uses;
};

static uint32_t visit(struct a64_flow *flow, const struct a64_instruction *instruction, uint32_t holders)
{
    struct pointer_flow *pointer = (struct pointer_flow *)flow;
    uint32_t read = holders & a64_operands_of(instruction->word).read;
    bool is_indirect = instruction->kind == A64_INDIRECT_CALL || instruction->kind == A64_INDIRECT_JUMP;
    /* An argument that holds the callee itself is a copy that is left over. */
    if (is_indirect && read) {
        pointer->uses |= POINTER_IS_CALLED;
        return instruction->kind == A64_INDIRECT_CALL ? holders & ~(uint32_t)ARGUMENTS : 0;
    }
    uint32_t passed = is_indirect || instruction->kind == A64_CALL ? ARGUMENTS
                      : instruction->kind == A64_RETURN            ? RESULTS
                                                                   : 0;
    pointer->uses |= read || (holders & passed) ? POINTER_IS_KEPT : 0;
    bool is_over = instruction->kind == A64_CALL &&
                   pointer->surroundings->never_returns(pointer->surroundings, instruction->target, false);
    return is_over ? 0 : holders;
}

bool code_never_returns(struct cursor function)
{
    struct cursor rest = function;
    for (struct a64_instruction instruction; a64_next(&rest, &instruction);)
        if (a64_is_jump_or_branch(&instruction)
                ? instruction.target - function.address >= function.left
                : instruction.kind == A64_RETURN || instruction.kind == A64_INDIRECT_JUMP)
            return false;
    return function.left;
}

unsigned code_uses_of_load(struct cursor function, const struct code_reference *reference,
                           const struct surroundings *surroundings)
{
    struct pointer_flow pointer;
    pointer.flow.code = function;
    pointer.flow.visit = visit;
    pointer.flow.case_reach = function.left;
    pointer.surroundings = surroundings;
    pointer.uses = 0;
    struct cursor load = function;
    cursor_take(&load, reference->from - function.address);
    uint32_t holders = a64_operands_of((uint32_t)cursor_unsigned(&load, A64_SIZE)).written;
    a64_follow(&pointer.flow, load.address, holders);
    bool is_in_doubt = (pointer.flow.lost & (ARGUMENTS | KEPT_BY_CALLS)) ||
                       ((pointer.uses & POINTER_IS_CALLED) && !a64_is_sure_of_reference(function, reference));
    return pointer.uses | (is_in_doubt ? POINTER_IS_KEPT : 0);
}
