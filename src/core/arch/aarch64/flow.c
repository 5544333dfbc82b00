#include "core/arch/aarch64/flow.h"

enum {
    /* The others may outlast a call of a function that the compiler has seen, and are not read unless they do. */
    CHANGED_BY_CALLS = 1 << 0 | 1 << 1 | 1 << A64_IP0 | 1 << A64_IP1 | 1 << A64_LINK
};

static void go_to(struct a64_flow *flow, uint64_t address, uint32_t holders)
{
    uint64_t offset = address - flow->code.address;
    if (offset >= flow->code.left || !places_add(&flow->places, (uint32_t)offset, holders))
        flow->lost |= holders;
}

static void go_to_cases(struct a64_flow *flow, uint64_t jump, uint32_t holders)
{
    holders &= ~flow->holders_in_cases;
    flow->holders_in_cases |= holders;
    struct cursor rest = flow->code;
    uint64_t offset = jump - rest.address;
    cursor_take(&rest, offset - LESSER(offset, flow->case_reach));
    for (struct a64_instruction instruction;
         holders && rest.address < jump + flow->case_reach && a64_next(&rest, &instruction) && rest.left;)
        if (instruction.kind >= A64_JUMP)
            go_to(flow, rest.address, holders);
}

static uint32_t step(struct a64_flow *flow, const struct a64_instruction *instruction, uint32_t holders)
{
    uint32_t written = a64_operands_of(instruction->word).written;
    if ((instruction->word & 0xffe0ffe0) == 0xaa0003e0) /* mov */
        return holders >> a64_field(instruction->word, 16, 5) & 1 ? holders | written : holders & ~written;
    return flow->visit(flow, instruction, holders) & ~written &
           ~(a64_is_call(instruction) ? (uint32_t)CHANGED_BY_CALLS : 0);
}

static void follow_from(struct a64_flow *flow, struct place place)
{
    struct cursor rest = flow->code;
    cursor_take(&rest, place.offset);
    uint32_t holders = place.holders;
    for (struct a64_instruction instruction; holders && a64_next(&rest, &instruction);) {
        holders = step(flow, &instruction, holders);
        if (a64_is_jump_or_branch(&instruction))
            go_to(flow, instruction.target, holders);
        /* So that no stretch of code is walked again for each branch before it. */
        if (instruction.kind == A64_BRANCH && rest.left)
            go_to(flow, rest.address, holders);
        if (instruction.kind == A64_INDIRECT_JUMP && a64_field(instruction.word, 6, 4) != A64_IP0 / 2)
            go_to_cases(flow, instruction.address, holders);
        if (instruction.kind >= A64_JUMP || instruction.kind == A64_BRANCH)
            return;
    }
}

void a64_follow(struct a64_flow *flow, uint64_t start, uint32_t holders)
{
    flow->lost = flow->holders_in_cases = 0;
    flow->places.count = 0;
    go_to(flow, start, holders);
    for (size_t i = 0; i < flow->places.count; i++)
        follow_from(flow, flow->places.items[i]);
}
