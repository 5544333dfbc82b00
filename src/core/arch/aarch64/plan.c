/* Chooses the instruction that a jump replaces. It is always just one, so no thread can be in the middle of a patch.
 *
 * A landing pad stays in front. So does the signing of the return address, since it is a landing pad too; but that
 * counts as displaced, as the stub takes it back before the hooks run, and does it again before the function goes on.
 */
#include "core/arch/patch.h"

#include "core/arch/aarch64/instruction.h"
#include "core/arch/host.h"

#define NOP 0xd503201fU

static bool can_be_moved(const struct a64_instruction *instruction)
{
    /* A debugger would not know a trap that had moved, and movprfx belongs to the next instruction. */
    bool is_prefix = (instruction->word & 0xfffffc00) == 0x0420bc00 || (instruction->word & 0xff3ee000) == 0x04102000;
    return instruction->kind != A64_TRAP && instruction->kind != A64_INDIRECT_CALL && !is_prefix;
}

static bool loops_to_entry(struct cursor body, uint64_t site)
{
    uint64_t entry = body.address;
    for (struct a64_instruction instruction; a64_next(&body, &instruction);)
        if (a64_is_jump_or_branch(&instruction) && instruction.target >= entry && instruction.target <= site)
            return true;
    return false;
}

size_t patch_plan(const struct patch_function *function, struct patch_plan plans[PATCH_MAX_PLANS], const char **why_not)
{
    struct cursor code = function->code;
    const struct cursor body = cursor_split(&code, function->size);
    struct cursor start = body;
    struct cursor rest = body;
    struct a64_instruction first = {0};
    bool is_whole = a64_next(&rest, &first);
    /* glibc's assembly has a nop in place of one, and jumps past it from other functions. */
    bool is_spare = first.word == NOP && rest.left && !loops_to_entry(body, rest.address);
    if (is_whole && (a64_is_landing_pad(first.word) || is_spare)) {
        start = rest;
        is_whole = a64_next(&rest, &first);
    } else if (is_whole && a64_is_signing(first.word)) {
        is_whole = a64_next(&rest, &first);
    }
    const char *obstacle = !is_whole || body.address % A64_SIZE  ? "it is too short to patch"
                           : !can_be_moved(&first)               ? "it begins with an instruction that cannot be moved"
                           : loops_to_entry(body, first.address) ? "it loops back to its first instruction"
                                                                 : NULL;
    if (obstacle) {
        *why_not = obstacle;
        return 0;
    }
    uintptr_t site = ROUND_DOWN(start.address, PATCH_STUB_SIZE);
    plans[0] = (struct patch_plan){.displaced = cursor_split(&start, rest.address - start.address),
                                   .stub_low = site - LESSER(site, HOST_STUB_REACH),
                                   .stub_high = site + HOST_STUB_REACH};
    return 1;
}

bool patch_plan_takes_any_near_stub(const struct patch_plan *plan)
{
    (void)plan;
    return true;
}
