/* Chooses how to fit a five-byte jump into a function's entry.
 *
 * Replacing several instructions is safe only if no thread is between them and no branch lands there. Replacing just
 * the first is always safe. If that one is short, a two-byte jump can reach a full one in nearby padding; or the jump
 * can overlap the following instructions without changing them, with the stub put where their bytes happen to point. */
#include "core/arch/patch.h"

#include "core/arch/host.h"
#include "core/arch/x86_64/decode.h"
#include "core/arch/x86_64/jumps.h"
#include "core/arch/x86_64/labels.h"
#include "core/arch/x86_64/writer.h"
#include "core/base/macros.h"

enum {
    FUNCTION_ALIGNMENT = 16,
    LABEL_ALIGNMENT = 8
};

static struct cursor first_bytes(struct cursor code, size_t size)
{
    return cursor_split(&code, size);
}

/* Whether a branch in `body` lands at `from` or after it, before `to`. Code that cannot be decoded might. */
static bool branches_into(struct cursor body, uint64_t from, uint64_t to)
{
    for (struct x86_instruction instruction; body.left;) {
        x86_skim(&body, UINT64_MAX, from, to - from);
        if (!x86_decode(&body, &instruction))
            return true;
        bool is_recursion = instruction.kind == X86_CALL && instruction.target == from;
        if (x86_is_branch(&instruction) && !is_recursion && instruction.target >= from && instruction.target < to)
            return true;
    }
    return false;
}

/* Reads through earlier patches: their jumps end in the middle of an instruction, and may stand for a branch. */
static bool neighbours_branch_into(const struct patch_function *function, struct cursor code, uint64_t from,
                                   uint64_t to)
{
    struct x86_instruction instruction;
    while (code.left) {
        struct cursor displaced = function->displaced_from(code.address);
        if (displaced.left && branches_into(displaced, from, to))
            return true;
        if (displaced.left)
            cursor_take(&code, displaced.left);
        else if (!x86_decode(&code, &instruction))
            break;
        else if (x86_is_branch(&instruction) && instruction.target - from < to - from)
            return true;
    }
    return false;
}

/* Hand-written functions share their ends: libc's mempcpy jumps to the second instruction of memmove. The neighbours
 * are decoded, for their short jumps; elsewhere any bytes that could be such a long jump count as one. */
static bool others_branch_into(const struct patch_function *function, uint64_t from, uint64_t to)
{
    if (!function->is_jumped_into)
        return false;
    struct cursor after = function->code;
    cursor_take(&after, function->size);
    return neighbours_branch_into(function, function->nearby, from, to) ||
           neighbours_branch_into(function, first_bytes(after, LESSER(after.left, (size_t)INT8_MAX)), from, to) ||
           function->is_jumped_into(from, to - from);
}

/* A moved call pushes its return address first, and returns to the function, so it must come last. */
static bool can_be_moved(const struct x86_instruction *instruction, bool is_last)
{
    enum {
        NEAR_CALL = 2
    };
    if (instruction->kind != X86_INDIRECT_CALL) /* a debugger would not know a trap that had moved */
        return instruction->kind != X86_OTHER_BRANCH && instruction->bytes[0] != INT3;
    uint8_t modrm = instruction->modrm;
    bool uses_stack = x86_may_address_stack(instruction) || (modrm >> 6 == REGISTERS && (modrm & 7) == STACK_POINTER);
    return is_last && (modrm >> 3 & 7) == NEAR_CALL && !uses_stack;
}

/* The whole instructions that cover the first `size` bytes, or nothing if they cannot run from somewhere else. */
static struct cursor displace(struct cursor body, size_t size, const char **why_not)
{
    struct cursor rest = body;
    for (struct x86_instruction instruction; rest.address - body.address < size;) {
        if (!x86_decode(&rest, &instruction) || (x86_ends_flow(&instruction) && rest.address - body.address < size)) {
            *why_not = "it is too short to patch";
            return first_bytes(body, 0);
        }
        if (!can_be_moved(&instruction, rest.address - body.address >= size)) {
            *why_not = "it begins with an instruction that cannot be moved";
            return first_bytes(body, 0);
        }
    }
    return first_bytes(body, rest.address - body.address);
}

/* Alignment padding at or after `from` that nothing runs, within a short jump of `site`. */
static uintptr_t find_hop(struct cursor code, size_t size, uint64_t from, uint64_t site)
{
    struct cursor body = first_bytes(code, size);
    struct cursor rest =
        first_bytes(code, LESSER(code.left, ROUND_UP(code.address + size, FUNCTION_ALIGNMENT) - code.address));
    uint64_t dead = 0;
    for (struct x86_instruction instruction;
         (dead ? dead : rest.address) <= site + SHORT_JUMP_SIZE + INT8_MAX && x86_decode(&rest, &instruction);) {
        if (instruction.kind != X86_PADDING) {
            dead = x86_ends_flow(&instruction) ? rest.address : 0;
            continue;
        }
        int64_t distance = (int64_t)(dead - site - SHORT_JUMP_SIZE);
        if (dead >= from && rest.address % LABEL_ALIGNMENT == 0 && rest.address - dead >= JUMP_SIZE &&
            distance == (int8_t)distance && !branches_into(body, dead, rest.address))
            return dead;
    }
    return 0;
}

static struct patch_plan near_plan(struct cursor displaced)
{
    uintptr_t site = displaced.address;
    return (struct patch_plan){
        .displaced = displaced, .stub_low = site - LESSER(site, HOST_STUB_REACH), .stub_high = site + HOST_STUB_REACH};
}

bool patch_plan_takes_any_near_stub(const struct patch_plan *plan)
{
    return plan->stub_high == near_plan(plan->displaced).stub_high;
}

/* The jump's last bytes stay those of the next instructions, so only the low bytes of its distance are free. */
static bool overlapping_plan(struct cursor body, struct cursor first, struct patch_plan *plan)
{
    cursor_byte(&body);
    int64_t freedom = (INT64_C(1) << 8 * (first.left - 1)) - 1;
    int64_t low = (int64_t)first.address + JUMP_SIZE + (cursor_signed(&body, JUMP_SIZE - 1) & ~freedom);
    *plan =
        (struct patch_plan){.displaced = first, .stub_low = (uintptr_t)low, .stub_high = (uintptr_t)(low + freedom)};
    return !body.failed && low > 0;
}

/* A bit for each of a function's first bytes that its own code may jump to. */
struct landings {
    uint32_t of_branches, labels;
};

static struct landings landings_in(const struct patch_function *function, struct cursor body)
{
    struct landings landings = {0};
    bool jumps_indirectly = false;
    struct cursor rest = body;
    for (struct x86_instruction instruction;
         x86_skim(&rest, UINT64_MAX, function->code.address, X86_LABEL_REACH), x86_decode(&rest, &instruction);) {
        uint64_t offset = instruction.target - function->code.address;
        if (offset < X86_LABEL_REACH && x86_is_branch(&instruction) && (offset || instruction.kind != X86_CALL))
            landings.of_branches |= 1U << offset;
        jumps_indirectly |= x86_is_indirect_jump(&instruction);
    }
    if (rest.left)
        landings.of_branches = UINT32_MAX;
    landings.labels = jumps_indirectly ? x86_early_labels(function, body) : 0;
    return landings;
}

static bool has_label(const struct patch_function *function, uint32_t labels, uint64_t from, uint64_t to)
{
    return from < to && labels >> (from - function->code.address) & ((1U << (to - from)) - 1);
}

static bool is_branched_into(const struct patch_function *function, struct landings landings, struct cursor first,
                             struct cursor displaced)
{
    uint64_t from = first.address + first.left;
    uint64_t to = displaced.address + displaced.left;
    return to > from && (has_label(function, landings.labels, from, LESSER(to, first.address + JUMP_SIZE)) ||
                         has_label(function, landings.of_branches, from, to) || others_branch_into(function, from, to));
}

static size_t add_short_plans(const struct patch_function *function, struct cursor body, struct landings landings,
                              struct cursor first, struct patch_plan *plans)
{
    size_t count = 0;
    uint64_t site = first.address;
    size_t room = CACHE_LINE - site % CACHE_LINE;
    const char *unused = NULL;
    struct cursor two_bytes = displace(body, SHORT_JUMP_SIZE, &unused);
    if (two_bytes.left && room >= SHORT_JUMP_SIZE && !is_branched_into(function, landings, first, two_bytes)) {
        uintptr_t hop = find_hop(function->code, function->size, site + two_bytes.left, site);
        if (!hop && function->previous.left)
            hop = find_hop(function->previous, function->previous_size,
                           function->previous.address + function->previous_size, site);
        if (hop) {
            plans[count] = near_plan(two_bytes);
            plans[count].needs_solitude = two_bytes.left > first.left;
            plans[count++].hop = hop;
        }
    }
    if (first.left < JUMP_SIZE && room >= first.left && overlapping_plan(body, first, &plans[count]))
        count++;
    return count;
}

size_t patch_plan(const struct patch_function *function, struct patch_plan plans[PATCH_MAX_PLANS], const char **why_not)
{
    struct cursor body = first_bytes(function->code, function->size);
    if (body.left >= ENDBR64_SIZE && memcmp(body.data, ENDBR64, ENDBR64_SIZE) == 0)
        cursor_take(&body, ENDBR64_SIZE);
    uint64_t site = body.address;
    struct cursor first = displace(body, 1, why_not);
    if (!first.left)
        return 0;
    struct landings landings = landings_in(function, body);
    if (has_label(function, landings.of_branches, function->code.address, site + first.left) ||
        has_label(function, landings.labels, function->code.address, site + 1)) {
        *why_not = "it loops back to its first instruction, or holds bytes that are no instructions";
        return 0;
    }

    size_t count = 0;
    struct cursor several = displace(body, JUMP_SIZE, why_not);
    if (is_branched_into(function, landings, first, several)) {
        *why_not = "a branch leads into its first bytes";
    } else if (several.left) {
        plans[count] = near_plan(several);
        plans[count].needs_solitude = several.left > first.left || site % CACHE_LINE + JUMP_SIZE > CACHE_LINE;
        if (!plans[count++].needs_solitude)
            return count;
    }
    return count + add_short_plans(function, body, landings, first, plans + count);
}
