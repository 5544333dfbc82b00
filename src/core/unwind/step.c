#include "core/unwind/step.h"

#include "core/unwind/cfi.h"
#include "core/unwind/expression.h"

/* A frame pointer further than this above the stack pointer is taken for some other value. */
enum {
    MAX_FRAME_WITHOUT_RULES = 1 << 20,
    WORD = 8
};

struct stepper {
    const struct cpu *cpu;
    struct memory *stack;
    const struct registers *callee;
    struct unwind_frame caller;
};

static bool load_register(struct stepper *stepper, unsigned number, uint64_t address)
{
    uint64_t value;
    if (!memory_read(stepper->stack, address, &value, sizeof value))
        return false;
    registers_set(&stepper->caller.registers, number, value);
    return true;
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
        !expression_evaluate(cfi_expression(entry, row->operand[number]), stepper->callee, stepper->stack, &cfa,
                             &value))
        return;
    if (how == CFI_AT_OFFSET || how == CFI_AT_EXPRESSION)
        load_register(stepper, number, value);
    else
        registers_set(caller, number, value);
}

static enum step_result step_by_rules(struct stepper *stepper, const struct frame_entry *entry, uint64_t address)
{
    struct cfi_row row;
    if (!cfi_row_at(entry, address, &row))
        return STEP_BAD_RULES;
    unsigned return_register = (unsigned)entry->return_register;
    if (row.how[return_register] == CFI_UNDEFINED)
        return STEP_OUTERMOST;

    uint64_t cfa = 0;
    if (!row.cfa_is_expression && registers_know(stepper->callee, row.cfa_register))
        cfa = stepper->callee->value[row.cfa_register] + (uint64_t)row.cfa_offset;
    else if (!row.cfa_is_expression || !expression_evaluate(cfi_expression(entry, row.cfa_expression), stepper->callee,
                                                            stepper->stack, NULL, &cfa))
        return STEP_NEEDS_REGISTER;

    struct registers *caller = &stepper->caller.registers;
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (row.how[number] != CFI_UNCHANGED || (stepper->cpu->callee_saved >> number & 1) || number == return_register)
            recover_register(stepper, entry, &row, number, cfa);
    if (row.how[stepper->cpu->sp] == CFI_UNCHANGED)
        registers_set(caller, stepper->cpu->sp, cfa);
    if (!registers_know(caller, return_register))
        return row.how[return_register] == CFI_AT_OFFSET ? STEP_BAD_STACK : STEP_NEEDS_REGISTER;
    caller->pc = caller->value[return_register];
    stepper->caller.interrupted = entry->is_signal_frame;
    /* A link register that was never saved does not hold the caller's own return address. */
    if (row.how[return_register] == CFI_UNCHANGED)
        caller->known &= ~(1ULL << return_register);
    return STEP_OK;
}

static bool is_bare_signal_trampoline(const struct stepper *stepper)
{
    uint64_t code = 0;
    return stepper->cpu->signal_frame.code && memory_read(stepper->stack, stepper->callee->pc, &code, sizeof code) &&
           code == stepper->cpu->signal_frame.code;
}

static enum step_result step_by_signal_frame(struct stepper *stepper)
{
    uint64_t address = stepper->callee->value[stepper->cpu->sp] + stepper->cpu->signal_frame.registers_at;
    for (unsigned number = 0; number < REGISTER_COUNT; number++, address += WORD)
        if (!load_register(stepper, number, address))
            return STEP_BAD_STACK;
    stepper->caller.interrupted = true;
    return memory_read(stepper->stack, address, &stepper->caller.registers.pc, WORD) ? STEP_OK : STEP_BAD_STACK;
}

static enum step_result step_by_frame_pointer(struct stepper *stepper)
{
    const struct cpu *cpu = stepper->cpu;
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

static enum step_result choose_step(struct stepper *stepper, const struct image *image,
                                    const struct unwind_frame *frame)
{
    struct frame_entry entry;
    uint64_t address = unwind_lookup_address(frame);
    bool has_rules = image && eh_frame_find(image, address, &entry);
    if ((!has_rules || entry.is_signal_frame) && is_bare_signal_trampoline(stepper))
        return step_by_signal_frame(stepper);
    if (has_rules)
        return step_by_rules(stepper, &entry, address);
    /* Nothing called from here: makecontext planted the start of a function as the return address. */
    if (image && !frame->interrupted && eh_frame_find(image, frame->registers.pc, &entry))
        return STEP_OUTERMOST;
    return step_by_frame_pointer(stepper);
}

enum step_result unwind_step(const struct cpu *cpu, const struct image *image, struct memory *stack,
                             struct unwind_frame *frame)
{
    struct stepper stepper = {.cpu = cpu, .stack = stack, .callee = &frame->registers};
    enum step_result result = choose_step(&stepper, image, frame);
    if (result != STEP_OK)
        return result;

    struct registers *caller = &stepper.caller.registers;
    caller->pc &= cpu->address_mask;
    if (caller->pc == 0 && !stepper.caller.interrupted)
        return STEP_OUTERMOST;
    /* Stacks grow down, so a walk cannot loop. Only a signal, or being stopped in a leaf or a switch, breaks this. */
    if (!registers_know(caller, cpu->sp) || (!stepper.caller.interrupted && !frame->interrupted &&
                                             caller->value[cpu->sp] <= frame->registers.value[cpu->sp]))
        return STEP_BAD_STACK;
    *frame = stepper.caller;
    return STEP_OK;
}
