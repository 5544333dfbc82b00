/* DWARF expressions, with results worked out from the standard. */
#include "testing.h"

#include "core/unwind/expression.h"

#include <dwarf.h>

#define CODE(...) cursor_over((const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}), 0x100)

static const uint64_t failure = 0xbad;

static uint64_t evaluate(struct cursor code, uint64_t rip)
{
    const uint64_t stack[] = {0x1122334455667788, 5};
    struct buffer_memory memory = buffer_memory_over(stack, sizeof stack, 0x7000);
    struct registers registers = {0};
    registers_set(&registers, 7, 0x7000);
    registers_set(&registers, 16, rip);
    uint64_t result = 0;
    return expression_evaluate(code, &registers, &memory.memory, NULL, &result) ? result : failure;
}

/* From the eleventh byte of its sixteen, a PLT entry has pushed a word. */
TEST(plt_rule_depends_on_the_pc)
{
    struct cursor rule = CODE(DW_OP_breg7, 8, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and, DW_OP_lit11, DW_OP_ge,
                              DW_OP_lit3, DW_OP_shl, DW_OP_plus);
    assert_int_equal(evaluate(rule, 0x40100a), 0x7008);
    assert_int_equal(evaluate(rule, 0x40100b), 0x7010);
}

TEST(operations)
{
    assert_int_equal(evaluate(CODE(DW_OP_breg7, 8, DW_OP_deref), 0), 5);
    assert_int_equal(evaluate(CODE(DW_OP_bregx, 7, 0, DW_OP_deref_size, 2), 0), 0x7788);
    assert_int_equal(evaluate(CODE(DW_OP_const1s, 0xf9, DW_OP_lit2, DW_OP_div, DW_OP_abs), 0), 3);
    assert_int_equal(evaluate(CODE(DW_OP_const2u, 0x00, 0x80, DW_OP_plus_uconst, 0x81, 0x01), 0), 0x8081);
    assert_int_equal(evaluate(CODE(DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot), 0), 2);
    assert_int_equal(evaluate(CODE(DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot, DW_OP_pick, 2), 0), 3);
    assert_int_equal(evaluate(CODE(DW_OP_lit1, DW_OP_lit9, DW_OP_swap, DW_OP_minus), 0), 8);
    assert_int_equal(evaluate(CODE(DW_OP_lit4, DW_OP_lit1, DW_OP_bra, 1, 0, DW_OP_lit5), 0), 4);
}

TEST(damage_is_an_error)
{
    assert_int_equal(evaluate(CODE(DW_OP_plus), 0), failure);
    assert_int_equal(evaluate(CODE(DW_OP_breg3, 0), 0), failure);
    assert_int_equal(evaluate(CODE(DW_OP_breg7, 9, DW_OP_deref), 0), failure);
    assert_int_equal(evaluate(CODE(DW_OP_lit1, DW_OP_lit0, DW_OP_div), 0), failure);
    assert_int_equal(evaluate(CODE(DW_OP_skip, 0xfd, 0xff), 0), failure);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plt_rule_depends_on_the_pc),
        cmocka_unit_test(operations),
        cmocka_unit_test(damage_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
