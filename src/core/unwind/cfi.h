/* Runs DWARF call-frame instructions to learn where a caller's registers are. Signal-safe. */
#pragma once

#include "core/arch/cpu.h"
#include "core/unwind/eh_frame.h"

enum cfi_how {
    CFI_UNCHANGED,
    CFI_UNDEFINED,
    CFI_AT_OFFSET,     /* stored at CFA + operand */
    CFI_IS_OFFSET,     /* equal to CFA + operand */
    CFI_IN_REGISTER,   /* in register `operand` */
    CFI_AT_EXPRESSION, /* stored where the expression says */
    CFI_IS_EXPRESSION,
};

/* Kept small: remembered rows are copied on a stack that may be a signal handler's. An expression's operand is its
 * distance from the entry's instructions. */
struct cfi_row {
    int32_t operand[REGISTER_COUNT];
    uint8_t how[REGISTER_COUNT];
    int32_t cfa_offset;
    int32_t cfa_expression;
    uint8_t cfa_register;
    bool cfa_is_expression;
};

/* The row in force at `address`. False if the instructions are damaged. */
bool cfi_row_at(const struct frame_entry *entry, uint64_t address, struct cfi_row *row);

/* The expression that an operand of one of the entry's rows refers to. */
struct cursor cfi_expression(const struct frame_entry *entry, int32_t operand);
