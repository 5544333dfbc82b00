/* Call-frame sections, instructions and expressions, and code that has none, with no ELF to get past first. */
#include "fuzz.h"

#include "core/unwind/cfi.h"
#include "core/unwind/compact_rule.h"
#include "core/unwind/expression.h"

static void read_sections(struct cursor input)
{
    for (int is_debug_frame = 0; is_debug_frame < 2; is_debug_frame++) {
        struct frame_section section = {input, is_debug_frame, 0};
        struct frame_entry entry;
        for (uint64_t offset = 0; frame_section_next(&section, &offset, &entry);)
            compact_rule_for(cpu_for_machine(EM_X86_64), NULL, &entry, entry.start + 1, false);
    }
}

static enum code_kind find_no_rules(struct unwind_target *target, uint64_t address, struct frame_entry *entry)
{
    (void)target;
    (void)address;
    (void)entry;
    return CODE_WITHOUT_RULES;
}

static void step_through_code(struct memory *memory, size_t size)
{
    struct unwind_target target = {cpu_for_machine(size % 2 ? EM_X86_64 : EM_AARCH64), memory, memory, find_no_rules};
    struct unwind_frame frame = {.registers.known = UINT32_MAX, .interrupted = true};
    frame.registers.value[target.cpu->sp] = size / 2;
    for (int depth = 0; depth < 2 && unwind_to_caller(&target, &frame) == STEP_OK; depth++)
        continue;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_over(data, size, 0x1000);
    struct buffer_memory memory = buffer_memory_over(data, size, 0);
    struct registers registers = {.known = 0xffff};
    uint64_t value = 0;
    expression_evaluate(input, &registers, &memory.memory, NULL, &value);

    read_sections(input);
    step_through_code(&memory.memory, size);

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
