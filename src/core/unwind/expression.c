#include "core/unwind/expression.h"

#include <dwarf.h>

/* Branches can loop, so the steps are counted. */
enum {
    STACK_DEPTH = 16,
    MAX_STEPS = 256
};

struct evaluator {
    struct cursor whole, code; /* any error fails `code` */
    const struct registers *registers;
    struct memory *memory;
    uint64_t stack[STACK_DEPTH];
    unsigned depth;
};

static void push(struct evaluator *evaluator, uint64_t value)
{
    if (evaluator->depth == STACK_DEPTH)
        cursor_fail(&evaluator->code);
    else
        evaluator->stack[evaluator->depth++] = value;
}

static uint64_t peek(struct evaluator *evaluator, unsigned from_top)
{
    if (from_top < evaluator->depth)
        return evaluator->stack[evaluator->depth - 1 - from_top];
    cursor_fail(&evaluator->code);
    return 0;
}

static uint64_t pop(struct evaluator *evaluator)
{
    uint64_t value = peek(evaluator, 0);
    evaluator->depth -= evaluator->depth > 0;
    return value;
}

static void push_register(struct evaluator *evaluator, uint64_t number)
{
    uint64_t offset = cursor_sleb(&evaluator->code);
    if (registers_know(evaluator->registers, number))
        push(evaluator, evaluator->registers->value[number] + offset);
    else
        cursor_fail(&evaluator->code);
}

static void dereference(struct evaluator *evaluator, size_t size)
{
    uint64_t value = 0;
    if (size > sizeof value || !memory_read(evaluator->memory, pop(evaluator), &value, size))
        cursor_fail(&evaluator->code);
    push(evaluator, value);
}

static void branch(struct evaluator *evaluator, bool taken)
{
    uint64_t distance = (uint64_t)cursor_signed(&evaluator->code, 2);
    if (!taken || evaluator->code.failed)
        return;
    uint64_t offset = evaluator->code.address + distance - evaluator->whole.address;
    evaluator->code = evaluator->whole;
    cursor_take(&evaluator->code, offset);
}

/* Moves the top entry down, below the next `count - 1`. */
static void rotate(struct evaluator *evaluator, unsigned count)
{
    peek(evaluator, count - 1);
    for (unsigned i = 1; i < count && !evaluator->code.failed; i++) {
        uint64_t *upper = &evaluator->stack[evaluator->depth - i];
        uint64_t value = *upper;
        *upper = upper[-1];
        upper[-1] = value;
    }
}

static uint64_t combine(struct evaluator *evaluator, uint8_t opcode)
{
    uint64_t right = pop(evaluator);
    uint64_t left = pop(evaluator);
    switch (opcode) {
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_shra:
        return (uint64_t)((int64_t)left >> (right < 64 ? right : 63));
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    case DW_OP_lt:
        return (int64_t)left < (int64_t)right;
    case DW_OP_le:
        return (int64_t)left <= (int64_t)right;
    case DW_OP_gt:
        return (int64_t)left > (int64_t)right;
    case DW_OP_ge:
        return (int64_t)left >= (int64_t)right;
    default:
        break;
    }
    if (opcode == DW_OP_mod && right != 0)
        return left % right;
    if (opcode == DW_OP_div && right != 0)
        return right == UINT64_MAX ? -left : (uint64_t)((int64_t)left / (int64_t)right);
    cursor_fail(&evaluator->code);
    return 0;
}

static void run_named_operation(struct evaluator *evaluator, uint8_t opcode)
{
    struct cursor *code = &evaluator->code;
    switch (opcode) {
    case DW_OP_nop:
        break;
    case DW_OP_constu:
    case DW_OP_consts:
        push(evaluator, cursor_leb128(code, opcode == DW_OP_consts));
        break;
    case DW_OP_bregx:
        push_register(evaluator, cursor_uleb(code));
        break;
    case DW_OP_deref:
    case DW_OP_deref_size:
        dereference(evaluator, opcode == DW_OP_deref ? 8 : cursor_byte(code));
        break;
    case DW_OP_dup:
    case DW_OP_over:
    case DW_OP_pick:
        push(evaluator, peek(evaluator, opcode == DW_OP_pick ? cursor_byte(code) : opcode == DW_OP_over));
        break;
    case DW_OP_drop:
        pop(evaluator);
        break;
    case DW_OP_swap:
    case DW_OP_rot:
        rotate(evaluator, opcode == DW_OP_swap ? 2 : 3);
        break;
    case DW_OP_plus_uconst:
        push(evaluator, pop(evaluator) + cursor_uleb(code));
        break;
    case DW_OP_neg:
        push(evaluator, -pop(evaluator));
        break;
    case DW_OP_not:
        push(evaluator, ~pop(evaluator));
        break;
    case DW_OP_abs: {
        uint64_t value = pop(evaluator);
        push(evaluator, (int64_t)value < 0 ? -value : value);
        break;
    }
    case DW_OP_skip:
    case DW_OP_bra:
        branch(evaluator, opcode == DW_OP_skip || pop(evaluator) != 0);
        break;
    default:
        push(evaluator, combine(evaluator, opcode));
    }
}

static void run_operation(struct evaluator *evaluator, uint8_t opcode)
{
    if (opcode >= DW_OP_lit0 && opcode <= DW_OP_lit31) {
        push(evaluator, opcode - DW_OP_lit0);
    } else if (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31) {
        push_register(evaluator, opcode - DW_OP_breg0);
    } else if (opcode >= DW_OP_const1u && opcode <= DW_OP_const8s) {
        /* They come in pairs, unsigned then signed, of 1, 2, 4 and 8 bytes. */
        unsigned rank = opcode - DW_OP_const1u;
        size_t size = 1U << (rank / 2);
        push(evaluator,
             rank % 2 ? (uint64_t)cursor_signed(&evaluator->code, size) : cursor_unsigned(&evaluator->code, size));
    } else {
        run_named_operation(evaluator, opcode);
    }
}

bool expression_evaluate(struct cursor code, const struct registers *registers, struct memory *memory,
                         const uint64_t *cfa, uint64_t *result)
{
    struct evaluator evaluator = {.whole = code, .code = code, .registers = registers, .memory = memory};
    if (cfa)
        push(&evaluator, *cfa);
    for (unsigned steps = 0; evaluator.code.left; steps++) {
        if (steps == MAX_STEPS)
            return false;
        run_operation(&evaluator, cursor_byte(&evaluator.code));
    }
    *result = pop(&evaluator);
    return !evaluator.code.failed;
}
