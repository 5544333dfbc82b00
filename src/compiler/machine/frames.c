#include "compiler/machine/frames.h"

#include "compiler/pass/job.h"
#include "core/base/macros.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

bool frame_locates(const struct frame *frame, unsigned which)
{
    return frame->values[which].is_known && frame->values[which].cfas == 1;
}

bool frame_holds_slot(const struct frames *frames, const struct frame *frame, unsigned which)
{
    /* The stack pointer is lost only inside a frame: to alloca, or to an alignment. */
    unsigned stack = frames->cpu->stack_pointer;
    return frames->saved_at[which] &&
           (!frame_locates(frame, stack) || frame->values[stack].number <= frames->saved_at[which]);
}

static struct frame_value value_of(const struct frame *frame, const struct machine_operand *operand)
{
    if (operand->kind == OPERAND_REGISTER)
        return frame->values[operand->value];
    return (struct frame_value){operand->kind == OPERAND_IMMEDIATE, 0, operand->value};
}

static struct frame_value compute(const struct machine_cpu *cpu, const struct frame *frame,
                                  const struct machine_instruction *instruction)
{
    const struct frame_arithmetic *row = cpu->arithmetic;
    while (row->opcode && fnmatch(row->opcode, instruction->name, 0) != 0)
        row++;
    if (!row->opcode)
        return (struct frame_value){0};
    const struct machine_operand *operands = instruction->operands;
    struct frame_value base = row->base ? value_of(frame, &operands[row->base]) : (struct frame_value){true, 0, 0};
    struct frame_value term = value_of(frame, &operands[row->term]);
    int64_t factor = row->factor * (INT64_C(1) << (row->shift ? operands[row->shift].value : 0));
    struct frame_value sum = {.cfas = base.cfas};
    sum.is_known = base.is_known && term.is_known && !term.cfas &&
                   !__builtin_mul_overflow(term.number, factor, &sum.number) &&
                   !__builtin_add_overflow(sum.number, base.number, &sum.number);
    return sum;
}

static int64_t size_of_slots(const struct frames *frames)
{
    const int64_t stack_alignment = 16;
    int64_t size = 0;
    for (unsigned i = 0; i < MACHINE_REGISTERS; i++)
        size = GREATER(size, -frames->saved_at[i]);
    return ROUND_UP(size, stack_alignment);
}

static void step_code(const struct frames *frames, struct frame *frame, const struct machine_instruction *instruction)
{
    const struct machine_cpu *cpu = frames->cpu;
    uint32_t written = instruction->written;
    uint32_t lost = written;
    if (instruction->is_call) {
        written |= 1U << cpu->link_register;
        lost = ~(1U << cpu->stack_pointer | 1U << cpu->frame_pointer);
        if (cpu->prologue_call && !strcmp(instruction->name, cpu->prologue_call))
            frame->values[cpu->stack_pointer].number = -size_of_slots(frames);
    }
    struct frame_value result = compute(cpu, frame, instruction);
    for (; lost; lost &= lost - 1)
        frame->values[__builtin_ctz(lost)].is_known = false;
    if (result.is_known && instruction->operands[0].kind == OPERAND_REGISTER)
        frame->values[instruction->operands[0].value] = result;
    frame->changed |= written;
    /* A register is restored before its slot is given up. */
    for (unsigned i = 0; i < MACHINE_REGISTERS && written & 1U << cpu->stack_pointer; i++)
        if (!frame_holds_slot(frames, frame, i))
            frame->changed &= ~(1U << i);
}

void frame_step(const struct frames *frames, struct frame *frame, const struct machine_instruction *instruction)
{
    enum machine_kind kind = instruction->kind;
    if (kind == MACHINE_CODE && frames->cpu->has_link_register)
        step_code(frames, frame, instruction);
    if (kind != MACHINE_CFA && kind != MACHINE_CFA_REGISTER && kind != MACHINE_CFA_OFFSET)
        return;
    if (kind != MACHINE_CFA_OFFSET)
        frame->cfa_register = (unsigned)instruction->operands[0].value % MACHINE_REGISTERS;
    if (kind != MACHINE_CFA_REGISTER)
        frame->cfa_offset = instruction->operands[1].value;
    /* Only where the arithmetic has failed: LLVM 14 may put a directive before its instruction. */
    if (!frame_locates(frame, frame->cfa_register))
        frame->values[frame->cfa_register] = (struct frame_value){true, 1, -frame->cfa_offset};
}

/* True if `into` changed. */
static bool merge(struct frame *into, const struct frame *from)
{
    if (!into->is_reached) {
        *into = *from;
        return true;
    }
    bool has_changed = from->changed & ~into->changed;
    into->changed |= from->changed;
    for (unsigned i = 0; i < MACHINE_REGISTERS; i++) {
        struct frame_value *value = &into->values[i];
        const struct frame_value *other = &from->values[i];
        if (value->is_known && !(other->is_known && other->cfas == value->cfas && other->number == value->number)) {
            value->is_known = false;
            has_changed = true;
        }
    }
    return has_changed;
}

static void find_slots(struct frames *frames, const struct machine_function *function)
{
    frames->last_saved_at = function->instructions;
    for (size_t i = 0; i < function->instruction_count; i++) {
        const struct machine_instruction *instruction = &function->instructions[i];
        if (instruction->kind == MACHINE_SAVED_AT && instruction->operands[0].value < MACHINE_REGISTERS) {
            frames->saved_at[instruction->operands[0].value] = instruction->operands[1].value;
            frames->last_saved_at = instruction;
        }
    }
}

void frames_follow(struct frames *frames, const struct machine_cpu *cpu, const struct machine_function *function)
{
    *frames = (struct frames){.cpu = cpu, .at_block = ENSURE(calloc(function->block_count, sizeof(struct frame)))};
    find_slots(frames, function);
    frames->at_block[0] = (struct frame){.is_reached = true, .cfa_register = cpu->stack_pointer};
    frames->at_block[0].values[cpu->stack_pointer] = (struct frame_value){true, 1, 0};

    size_t *pending = ENSURE(calloc(function->block_count, sizeof *pending));
    bool *is_pending = ENSURE(calloc(function->block_count, sizeof *is_pending));
    for (size_t count = 1; count > 0;) {
        size_t index = pending[--count];
        is_pending[index] = false;
        const struct machine_block *block = &function->blocks[index];
        struct frame frame = frames->at_block[index];
        for (const struct machine_instruction *instruction = block->first; instruction < block->end; instruction++)
            frame_step(frames, &frame, instruction);
        for (size_t i = 0; i < block->successor_count; i++) {
            size_t next = block->successors[i];
            if (merge(&frames->at_block[next], &frame) && !is_pending[next]) {
                is_pending[next] = true;
                pending[count++] = next;
            }
        }
    }
    free(pending);
    free(is_pending);
}

void frames_free(struct frames *frames)
{
    free(frames->at_block);
}
