#include "core/unwind/cfi.h"

#include <dwarf.h>

/* Compilers nest DW_CFA_remember_state one deep, and hand-written code rarely more. */
enum {
    MAX_REMEMBERED = 4,
    OPERAND_MASK = 0x3f
};

struct machine {
    const struct frame_entry *entry;
    struct cursor code;
    uint64_t location;
    struct cfi_row *row;
    struct cfi_row initial;
    struct cfi_row remembered[MAX_REMEMBERED];
    unsigned remembered_count;
};

static int32_t narrow(struct machine *machine, uint64_t value)
{
    if ((uint64_t)(int32_t)value != value)
        cursor_fail(&machine->code);
    return (int32_t)value;
}

static void set_rule(struct machine *machine, uint64_t number, enum cfi_how how, uint64_t operand)
{
    if (number >= REGISTER_COUNT)
        return;
    machine->row->how[number] = (uint8_t)how;
    machine->row->operand[number] = narrow(machine, operand);
}

static void restore_rule(struct machine *machine, uint64_t number)
{
    if (number < REGISTER_COUNT)
        set_rule(machine, number, machine->initial.how[number], (uint64_t)machine->initial.operand[number]);
}

static void set_cfa_register(struct machine *machine, uint64_t number)
{
    if (number >= REGISTER_COUNT)
        cursor_fail(&machine->code);
    machine->row->cfa_register = (uint8_t)number;
    machine->row->cfa_is_expression = false;
}

static uint64_t skip_expression(struct machine *machine)
{
    uint64_t distance = machine->code.address - machine->entry->instructions.address;
    cursor_take(&machine->code, cursor_uleb(&machine->code));
    return distance;
}

static uint64_t factored(struct machine *machine, bool is_signed)
{
    return cursor_leb128(&machine->code, is_signed) * machine->entry->data_alignment;
}

/* The instructions whose first operand is a register with a new rule. */
static void run_register_instruction(struct machine *machine, uint8_t opcode)
{
    uint64_t number = cursor_uleb(&machine->code);
    switch (opcode) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        set_rule(machine, number, CFI_AT_OFFSET, factored(machine, opcode == DW_CFA_offset_extended_sf));
        break;
    case DW_CFA_GNU_negative_offset_extended:
        set_rule(machine, number, CFI_AT_OFFSET, -factored(machine, false));
        break;
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        set_rule(machine, number, CFI_IS_OFFSET, factored(machine, opcode == DW_CFA_val_offset_sf));
        break;
    case DW_CFA_restore_extended:
        restore_rule(machine, number);
        break;
    case DW_CFA_undefined:
        set_rule(machine, number, CFI_UNDEFINED, 0);
        break;
    case DW_CFA_same_value:
        set_rule(machine, number, CFI_UNCHANGED, 0);
        break;
    case DW_CFA_register:
        set_rule(machine, number, CFI_IN_REGISTER, cursor_uleb(&machine->code));
        break;
    case DW_CFA_expression:
        set_rule(machine, number, CFI_AT_EXPRESSION, skip_expression(machine));
        break;
    case DW_CFA_val_expression:
        set_rule(machine, number, CFI_IS_EXPRESSION, skip_expression(machine));
        break;
    default:
        cursor_fail(&machine->code);
    }
}

static void run_extended_instruction(struct machine *machine, uint8_t opcode)
{
    struct cursor *code = &machine->code;
    struct cfi_row *row = machine->row;
    switch (opcode) {
    case DW_CFA_nop:
    case DW_CFA_AARCH64_negate_ra_state: /* every return address is masked, signed or not */
        break;
    case DW_CFA_GNU_args_size:
        cursor_uleb(code);
        break;
    case DW_CFA_set_loc:
        machine->location = eh_frame_pointer(code, machine->entry->pointer_encoding);
        break;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        machine->location +=
            cursor_unsigned(code, 1U << (opcode - DW_CFA_advance_loc1)) * machine->entry->code_alignment;
        break;
    case DW_CFA_remember_state:
        if (machine->remembered_count == MAX_REMEMBERED)
            cursor_fail(code);
        else
            machine->remembered[machine->remembered_count++] = *row;
        break;
    case DW_CFA_restore_state:
        if (machine->remembered_count == 0)
            cursor_fail(code);
        else
            *row = machine->remembered[--machine->remembered_count];
        break;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
        set_cfa_register(machine, cursor_uleb(code));
        row->cfa_offset = narrow(machine, opcode == DW_CFA_def_cfa ? cursor_uleb(code) : factored(machine, true));
        break;
    case DW_CFA_def_cfa_register:
        set_cfa_register(machine, cursor_uleb(code));
        break;
    case DW_CFA_def_cfa_offset:
        row->cfa_offset = narrow(machine, cursor_uleb(code));
        break;
    case DW_CFA_def_cfa_offset_sf:
        row->cfa_offset = narrow(machine, factored(machine, true));
        break;
    case DW_CFA_def_cfa_expression:
        row->cfa_is_expression = true;
        row->cfa_expression = narrow(machine, skip_expression(machine));
        break;
    default:
        run_register_instruction(machine, opcode);
    }
}

static bool run(struct machine *machine, struct cursor code, uint64_t address)
{
    machine->code = code;
    while (machine->code.left && machine->location <= address) {
        uint8_t opcode = cursor_byte(&machine->code);
        uint8_t operand = opcode & OPERAND_MASK;
        switch (opcode & ~OPERAND_MASK) {
        case DW_CFA_advance_loc:
            machine->location += operand * machine->entry->code_alignment;
            break;
        case DW_CFA_offset:
            set_rule(machine, operand, CFI_AT_OFFSET, factored(machine, false));
            break;
        case DW_CFA_restore:
            restore_rule(machine, operand);
            break;
        default:
            run_extended_instruction(machine, opcode);
        }
    }
    return !machine->code.failed;
}

bool cfi_row_at(const struct frame_entry *entry, uint64_t address, struct cfi_row *row)
{
    struct machine machine;
    machine.entry = entry;
    machine.location = entry->start;
    machine.row = row;
    machine.remembered_count = 0;
    machine.initial = *row = (struct cfi_row){0};
    if (entry->return_register >= REGISTER_COUNT || !run(&machine, entry->common_instructions, address))
        return false;
    machine.initial = *row;
    return run(&machine, entry->instructions, address);
}

struct cursor cfi_expression(const struct frame_entry *entry, int32_t operand)
{
    /* The CIE comes before its FDEs. */
    struct cursor code = operand < 0 ? entry->common_instructions : entry->instructions;
    cursor_take(&code, entry->instructions.address + (uint64_t)operand - code.address);
    return cursor_split(&code, cursor_uleb(&code));
}
