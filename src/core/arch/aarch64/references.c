/* An address takes two instructions: adrp gives its page, and a later add or ldr the rest. They may lie far apart, and
 * one adrp may serve many. */
#include "core/arch/aarch64/references.h"

#include "core/arch/aarch64/flow.h"

enum {
    LONGEST_OFFSET = 32 << 10,
    CASE_REACH = 64 << 10,
    /* The search does not know where a function ends, and follows tail calls. Few references take this long. */
    MAX_STEPS = 1 << 14
};

/* Finds the first use of a page that comes after search->last_found. */
struct page_uses {
    struct a64_flow flow;
    const struct reference_search *search;
    uint64_t page;
    size_t steps_left;
    struct code_reference first;
};

static uint32_t visit(struct a64_flow *flow, const struct a64_instruction *instruction, uint32_t holders)
{
    struct page_uses *uses = (struct page_uses *)flow;
    uint32_t word = instruction->word;
    uint64_t from = instruction->address;
    uint64_t to = uses->page + a64_offset(word);
    if ((a64_is_load(word) || a64_is_add(word)) && (holders >> a64_field(word, 5, 5) & 1) &&
        to - uses->search->low < uses->search->size && from > uses->search->last_found && from < uses->first.from) {
        struct cursor next = flow->code;
        cursor_take(&next, from + A64_SIZE - next.address);
        bool is_plt = a64_field(word, 0, 10) == (A64_IP0 << 5 | A64_IP1) &&
                      a64_is_add((uint32_t)cursor_unsigned(&next, A64_SIZE));
        uses->first = (struct code_reference){from, to,
                                              a64_is_add(word) ? REFERENCE_ADDRESS
                                              : is_plt         ? REFERENCE_THROUGH
                                                               : REFERENCE_LOAD,
                                              from};
    }
    uses->steps_left -= uses->steps_left > 0;
    return uses->steps_left ? holders : 0;
}

static NOINLINE bool next_use(struct reference_search *search, const struct a64_instruction *page, size_t case_reach,
                              struct code_reference *reference)
{
    struct page_uses uses;
    uses.flow.code = search->code;
    uses.flow.visit = visit;
    uses.flow.case_reach = case_reach;
    uses.search = search;
    uses.page = page->target;
    uses.steps_left = MAX_STEPS;
    uses.first = (struct code_reference){.from = UINT64_MAX};
    a64_follow(&uses.flow, page->address + A64_SIZE, 1U << a64_field(page->word, 0, 5));
    *reference = uses.first;
    search->last_found = uses.first.from;
    return uses.first.from != UINT64_MAX;
}

static bool next_reference(struct reference_search *search, size_t case_reach, struct code_reference *reference)
{
    struct cursor rest = search->code;
    cursor_take(&rest, GREATER(search->at, -rest.address % A64_SIZE));
    for (struct a64_instruction instruction; a64_next(&rest, &instruction);) {
        search->at = instruction.address - search->code.address;
        /* A linker may have turned an adrp into an adr of the page. */
        bool is_page = instruction.kind == A64_ADDRESS && instruction.target % 4096 == 0;
        if (is_page && !search->wants_only_branches &&
            instruction.target + LONGEST_OFFSET - search->low < search->size + LONGEST_OFFSET &&
            next_use(search, &instruction, case_reach, reference))
            return true;
        search->last_found = 0;
        bool is_direct = instruction.kind == A64_ADDRESS ? !(instruction.word >> 31) : instruction.distance_size;
        if (is_direct && instruction.target - search->low < search->size && instruction.kind != A64_LITERAL) {
            enum reference_kind kind = instruction.kind == A64_CALL      ? REFERENCE_CALL
                                       : instruction.kind == A64_ADDRESS ? REFERENCE_ADDRESS
                                                                         : REFERENCE_JUMP;
            *reference = (struct code_reference){instruction.address, instruction.target, kind, instruction.address};
            search->at += A64_SIZE;
            return true;
        }
    }
    return false;
}

bool code_next_far_reference(struct reference_search *search, struct code_reference *reference)
{
    return next_reference(search, CASE_REACH, reference);
}

static bool has_reference(struct cursor function, const struct code_reference *wanted, size_t case_reach)
{
    struct reference_search search = {.code = function, .low = wanted->to, .size = 1};
    for (struct code_reference found; next_reference(&search, case_reach, &found);)
        if (found.from == wanted->from)
            return true;
    return !function.left;
}

/* Any earlier instruction may have begun the address. */
void code_skip_toward(struct cursor *function, uint64_t address)
{
    (void)function, (void)address;
}

bool code_confirms_reference(struct cursor function, const struct code_reference *reference)
{
    return reference->kind <= REFERENCE_JUMP || has_reference(function, reference, function.left);
}

bool a64_is_sure_of_reference(struct cursor function, const struct code_reference *reference)
{
    return has_reference(function, reference, 0);
}

/* The far ones are all there are. */
bool code_next_near_reference(struct cursor *code, struct code_reference *reference)
{
    (void)code, (void)reference;
    return false;
}
