#include "core/unwind/recovery.h"

#include "core/base/macros.h"
#include "core/unwind/cfi.h"
#include "core/unwind/expression.h"

/* A frame pointer further than this above the stack pointer is taken for some other value. */
enum {
    MAX_FRAME_WITHOUT_RULES = 1 << 20,
    WORD = 8
};

static void start_afresh(struct stepper *stepper)
{
    stepper->caller.registers.known = 0;
    stepper->caller.interrupted = false;
}

static bool load_register(struct stepper *stepper, unsigned number, uint64_t address)
{
    uint64_t value;
    if (!memory_read(stepper->stack, address, &value, sizeof value))
        return false;
    registers_set(&stepper->caller.registers, number, value);
    return true;
}

/* Where calls push, the link register's number is the pc's, by which a PLT's rule tells its stubs' halves apart.
 * Elsewhere it holds the pc once the callee has returned, by which a return stub's rule finds its cell. */
static NOINLINE bool evaluate(const struct stepper *stepper, struct cursor expression, const uint64_t *cfa,
                              uint64_t *value)
{
    struct registers registers = *stepper->callee;
    if (stepper->cpu->call_pushes || !registers_know(&registers, stepper->cpu->link))
        registers_set(&registers, stepper->cpu->link, registers.pc);
    return expression_evaluate(expression, &registers, stepper->stack, cfa, value);
}

/* Leaves the register unknown if it cannot be had: most are never needed. */
static void recover_register(struct stepper *stepper, const struct frame_entry *entry, const struct cfi_row *row,
                             unsigned number, uint64_t cfa)
{
    struct registers *caller = &stepper->caller.registers;
    enum cfi_how how = row->how[number];
    uint64_t operand = (uint64_t)row->operand[number];
    uint64_t value = cfa + operand;
    if (how == CFI_UNDEFINED)
        return;
    if (how == CFI_UNCHANGED || how == CFI_IN_REGISTER) {
        uint64_t source = how == CFI_UNCHANGED ? number : operand;
        if (registers_know(stepper->callee, source))
            registers_set(caller, number, stepper->callee->value[source]);
        return;
    }
    if ((how == CFI_AT_EXPRESSION || how == CFI_IS_EXPRESSION) &&
        !evaluate(stepper, cfi_expression(entry, row->operand[number]), &cfa, &value))
        return;
    if (how == CFI_AT_OFFSET || how == CFI_AT_EXPRESSION)
        load_register(stepper, number, value);
    else
        registers_set(caller, number, value);
}

/* On AArch64, glibc's lazy resolver finds the link register in the pair that the PLT pushed, but does not count that
 * pair as part of its frame. */
static uint64_t size_left_out(const struct cpu *cpu, const struct cfi_row *row)
{
    bool is_above = row->how[cpu->link] == CFI_AT_OFFSET && row->operand[cpu->link] == WORD;
    return is_above && !cpu->call_pushes && row->cfa_register == cpu->sp ? 2 * WORD : 0;
}

enum step_result step_by_rules(struct stepper *stepper, const struct frame_entry *entry, uint64_t address)
{
    start_afresh(stepper);
    struct cfi_row row;
    if (!cfi_row_at(entry, address, &row))
        return STEP_BAD_RULES;
    unsigned return_register = (unsigned)entry->return_register;
    if (row.how[return_register] == CFI_UNDEFINED)
        return STEP_OUTERMOST;

    uint64_t cfa = 0;
    if (!row.cfa_is_expression && registers_know(stepper->callee, row.cfa_register))
        cfa = stepper->callee->value[row.cfa_register] + (uint64_t)row.cfa_offset;
    else if (!row.cfa_is_expression || !evaluate(stepper, cfi_expression(entry, row.cfa_expression), NULL, &cfa))
        return STEP_NEEDS_REGISTER;

    struct registers *caller = &stepper->caller.registers;
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (row.how[number] != CFI_UNCHANGED || (stepper->cpu->callee_saved >> number & 1) || number == return_register)
            recover_register(stepper, entry, &row, number, cfa);
    if (row.how[stepper->cpu->sp] == CFI_UNCHANGED)
        registers_set(caller, stepper->cpu->sp, cfa + size_left_out(stepper->cpu, &row));
    if (!registers_know(caller, return_register))
        return row.how[return_register] == CFI_AT_OFFSET ? STEP_BAD_STACK : STEP_NEEDS_REGISTER;
    caller->pc = caller->value[return_register];
    stepper->caller.interrupted = entry->is_signal_frame;
    /* A link register that was never saved does not hold the caller's own return address. */
    if (row.how[return_register] == CFI_UNCHANGED)
        caller->known &= ~(1ULL << return_register);
    return STEP_OK;
}

enum step_result step_by_frame_pointer(struct stepper *stepper)
{
    const struct cpu *cpu = stepper->cpu;
    start_afresh(stepper);
    if (!registers_know(stepper->callee, cpu->fp))
        return STEP_NO_RULES;
    uint64_t record = stepper->callee->value[cpu->fp] + (uint64_t)cpu->frame_record_at;
    if (record % WORD != 0 || record - stepper->callee->value[cpu->sp] > MAX_FRAME_WITHOUT_RULES ||
        !load_register(stepper, cpu->fp, record) ||
        !memory_read(stepper->stack, record + WORD, &stepper->caller.registers.pc, WORD))
        return STEP_NO_RULES;
    /* Where the record can lie anywhere in the frame this is only a lower bound, which is enough to go on by frame
     * pointers. */
    registers_set(&stepper->caller.registers, cpu->sp, record + 2ULL * WORD);
    return STEP_OK;
}

enum step_result step_from_entry(struct stepper *stepper)
{
    const struct cpu *cpu = stepper->cpu;
    struct registers *caller = &stepper->caller.registers;
    stepper->caller = (struct unwind_frame){.registers = *stepper->callee};
    caller->known &= cpu->callee_saved | 1ULL << cpu->sp;
    if (!cpu->call_pushes) {
        caller->pc = caller->value[cpu->link];
        return registers_know(stepper->callee, cpu->link) ? STEP_OK : STEP_NEEDS_REGISTER;
    }
    uint64_t slot = caller->value[cpu->sp];
    caller->value[cpu->sp] += WORD;
    return memory_read(stepper->stack, slot, &caller->pc, WORD) ? STEP_OK : STEP_BAD_STACK;
}

enum step_result step_by_signal_frame(struct stepper *stepper)
{
    const struct signal_frame *layout = &stepper->cpu->signal_frame;
    uint64_t address = stepper->callee->value[stepper->cpu->sp] + layout->context_at + layout->words_at;
    uint64_t words[REGISTER_COUNT + 1];
    if (!memory_read(stepper->stack, address, words, layout->word_count * sizeof *words))
        return STEP_BAD_STACK;
    registers_from_signal(stepper->cpu, words, &stepper->caller.registers);
    stepper->caller.interrupted = true;
    return STEP_OK;
}
