/* Call-frame instructions and expressions, with no tables to get past first. */
#include "fuzz.h"

#include "core/unwind/cfi.h"
#include "core/unwind/expression.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_over(data, size, 0x1000);
    struct buffer_memory memory = buffer_memory_over(data, size, 0);
    struct registers registers = {.known = 0xffff};
    uint64_t value = 0;
    expression_evaluate(input, &registers, &memory.memory, NULL, &value);

    struct frame_entry entry = {.code_alignment = 1, .data_alignment = (uint64_t)-8};
    entry.pointer_encoding = cursor_byte(&input);
    entry.common_instructions = cursor_split(&input, cursor_byte(&input) % 16);
    entry.instructions = input;
    struct cfi_row row;
    if (!cfi_row_at(&entry, 1000, &row))
        return 0;
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        if (row.how[i] >= CFI_AT_EXPRESSION)
            expression_evaluate(cfi_expression(&entry, row.operand[i]), &registers, &memory.memory, &value, &value);
    return 0;
}
