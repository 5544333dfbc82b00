#include "core/unwind/compact_rule.h"

#include "core/unwind/cfi.h"
#include "core/unwind/rehearsal.h"

enum {
    WORD = 8
};

/* An epilogue's rules still name what it has popped, below the stack pointer. */
static bool is_in_frame(const struct cfi_row *row, unsigned number, bool interrupted)
{
    return row->how[number] == CFI_AT_OFFSET && row->operand[number] <= -WORD &&
           (interrupted || (int64_t)row->operand[number] + row->cfa_offset >= 0);
}

struct compact_rule compact_rule_for(const struct cpu *cpu, struct memory *code, const struct frame_entry *entry,
                                     uint64_t pc, bool interrupted)
{
    const struct compact_rule general = {.kind = RULE_GENERAL};
    struct cfi_row row;
    if (entry->is_signal_frame || !cfi_row_at(entry, interrupted ? pc : pc - 1, &row))
        return general;
    unsigned link = (unsigned)entry->return_register;
    if (row.how[link] == CFI_UNDEFINED)
        return (struct compact_rule){.kind = RULE_OUTERMOST};

    bool saves_fp = row.how[cpu->fp] != CFI_UNCHANGED;
    bool saves_link = !interrupted || cpu->call_pushes || link != cpu->link || row.how[link] != CFI_UNCHANGED;
    if (row.cfa_is_expression || (row.cfa_register != cpu->sp && row.cfa_register != cpu->fp) ||
        row.how[cpu->sp] != CFI_UNCHANGED || (saves_link && !is_in_frame(&row, link, interrupted)) ||
        (cpu->call_pushes && row.operand[link] != -WORD) || (saves_fp && !is_in_frame(&row, cpu->fp, interrupted)) ||
        (interrupted && code_belies_rules(cpu, code, entry, pc)))
        return general;
    return (struct compact_rule){
        .kind = row.cfa_register == cpu->sp ? RULE_FROM_SP : RULE_FROM_FP,
        .cfa_offset = row.cfa_offset,
        .return_offset = saves_link ? row.operand[link] : 0,
        .fp_offset = saves_fp ? row.operand[cpu->fp] : 0,
    };
}
