#include "core/arch/aarch64/operands.h"

/* Where the fields of registers begin. */
enum {
    RD = 0,
    RN = 5,
    RA = 10,
    RM = 16
};

static bool bit(uint32_t word, unsigned at)
{
    return a64_field(word, at, 1);
}

static uint32_t any_register(uint32_t word, unsigned low)
{
    return 1U << a64_field(word, low, 5);
}

static uint32_t general(uint32_t word, unsigned low)
{
    return any_register(word, low) & ~(1U << A64_SP);
}

static struct a64_operands of_immediate(uint32_t word)
{
    struct a64_operands operands = {.written = general(word, RD)};
    unsigned class = a64_field(word, 23, 3);
    unsigned operation = a64_field(word, 29, 2);
    if (class == 2) /* add, sub */
        operands.read = any_register(word, RN);
    else if (class == 5) /* movk keeps a part */
        operands.read = operation == 3 ? operands.written : 0;
    else if (class > 2) /* so does bfm; and extr has two sources */
        operands.read = general(word, RN) | (class == 6 && operation == 1 ? operands.written : 0) |
                        (class == 7 ? general(word, RM) : 0);
    return operands;
}

static struct a64_operands of_registers(uint32_t word)
{
    unsigned class = a64_field(word, 21, 8);
    bool is_comparison = class == 0xd2;
    bool has_one_source = (class == 0xd6 && bit(word, 30)) || (is_comparison && bit(word, 11));
    return (struct a64_operands){.read = general(word, RN) | (has_one_source ? 0 : general(word, RM)) |
                                         (class >= 0xd8 ? general(word, RA) : 0),
                                 .written = is_comparison ? 0 : general(word, RD)};
}

static struct a64_operands of_branch_or_system(uint32_t word)
{
    enum {
        SYSTEM_CALL_ARGUMENTS = 0x13f
    };
    if ((word & 0x7c000000) == 0x34000000) /* cbz, tbz */
        return (struct a64_operands){.read = general(word, RD)};
    if ((word & 0xffe0001f) == 0xd4000001) /* svc */
        return (struct a64_operands){.read = SYSTEM_CALL_ARGUMENTS, .written = 1};
    if ((word & 0xffc00000) == 0xd5000000) /* mrs; msr and the like */
        return bit(word, 21) ? (struct a64_operands){.written = general(word, RD)}
                             : (struct a64_operands){.read = general(word, RD)};
    return (struct a64_operands){.read = (word & 0xfe000000) == 0xd6000000 ? general(word, RN) : 0};
}

static void transfer(struct a64_operands *operands, uint32_t word, unsigned low, bool is_load)
{
    if (bit(word, 26))
        operands->written_vectors |= is_load ? any_register(word, low) : 0;
    else
        *(is_load ? &operands->written : &operands->read) |= general(word, low);
}

static void add_exclusive(struct a64_operands *operands, uint32_t word)
{
    bool is_ordered = bit(word, 23);
    bool is_double = bit(word, 21);
    if (is_double && (is_ordered || !bit(word, 31))) { /* cas, casp */
        uint32_t span = is_ordered ? 1 : 3;
        operands->written = general(word, RM) * span;
        operands->read |= operands->written | general(word, RD) * span;
        return;
    }
    transfer(operands, word, RD, bit(word, 22));
    if (is_double)
        transfer(operands, word, RA, bit(word, 22));
    if (!is_ordered && !bit(word, 22))
        operands->written = general(word, RM);
}

static void add_structures(struct a64_operands *operands, uint32_t word)
{
    static const uint8_t whole_counts[16] = {4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2};
    unsigned count =
        bit(word, 24) ? 1 + 2 * a64_field(word, 13, 1) + a64_field(word, 21, 1) : whole_counts[a64_field(word, 12, 4)];
    for (unsigned i = 0; bit(word, 22) && i < count; i++)
        operands->written_vectors |= any_register(word + i, RD);
    if (bit(word, 23)) {
        operands->read |= general(word, RM);
        operands->written = general(word, RN);
    }
}

static void add_single(struct a64_operands *operands, uint32_t word)
{
    bool has_register = !bit(word, 24) && bit(word, 21);
    unsigned form = a64_field(word, 10, 2);
    if (has_register && form != 2) { /* an atomic operation, or ldraa */
        operands->read |= form ? 0 : general(word, RM);
        operands->written = general(word, RD) | (form == 3 ? general(word, RN) : 0);
        return;
    }
    if ((word & 0xc4c00000) != 0xc0800000) /* not prfm */
        transfer(operands, word, RD, bit(word, 22) || (bit(word, 23) && !bit(word, 26)));
    operands->read |= has_register ? general(word, RM) : 0;
    operands->written |= !bit(word, 24) && (form & 1) ? general(word, RN) : 0;
}

static struct a64_operands of_load_or_store(uint32_t word)
{
    struct a64_operands operands = {.read = any_register(word, RN)};
    unsigned class = a64_field(word, 28, 2);
    if (class == 0 && bit(word, 26)) {
        add_structures(&operands, word);
    } else if (class == 0) {
        add_exclusive(&operands, word);
    } else if (class == 1 && !bit(word, 24)) { /* of a literal */
        operands.read = 0;
        if (word >> 24 != 0xd8)
            transfer(&operands, word, RD, true);
    } else if (class == 1 && !bit(word, 21) && !a64_field(word, 10, 2)) { /* ldapur, stlur */
        transfer(&operands, word, RD, a64_field(word, 22, 2));
    } else if (class == 1) { /* tags, and copies of any length */
        operands.read |= operands.written = general(word, RD) | general(word, RN) | general(word, RM);
    } else if (class == 2) {
        transfer(&operands, word, RD, bit(word, 22));
        transfer(&operands, word, RA, bit(word, 22));
        operands.written |= bit(word, 23) ? general(word, RN) : 0;
    } else {
        add_single(&operands, word);
    }
    return operands;
}

static struct a64_operands of_vector(uint32_t word)
{
    bool is_scalar = (word & 0x5f000000) == 0x1e000000;
    bool is_conversion = is_scalar && (!bit(word, 21) || !a64_field(word, 10, 6));
    bool is_copy = (word & 0xbfe08400) == 0x0e000400;
    unsigned operation = is_copy ? a64_field(word, 11, 4) : a64_field(word, 16, 3);
    bool reads_general = is_copy ? operation == 1 || operation == 3
                                 : is_conversion && (operation == 2 || operation == 3 || operation == 7);
    if (is_copy ? operation == 5 || operation == 7 : is_conversion && !reads_general)
        return (struct a64_operands){.written = general(word, RD)};
    if (is_scalar && !is_conversion && (a64_field(word, 10, 4) == 8 || a64_field(word, 10, 2) == 1)) /* fcmp, fccmp */
        return (struct a64_operands){0};
    return (struct a64_operands){.read = reads_general ? general(word, RN) : 0,
                                 .written_vectors = any_register(word, RD)};
}

struct a64_operands a64_operands_of(uint32_t word)
{
    unsigned group = a64_field(word, 25, 4);
    if (group == 2)
        return (struct a64_operands){any_register(word, RN) | general(word, RM) | general(word, RD), general(word, RD),
                                     any_register(word, RD), true};
    return group >> 1 == 4    ? of_immediate(word)
           : group >> 1 == 5  ? of_branch_or_system(word)
           : (group & 5) == 4 ? of_load_or_store(word)
           : (group & 7) == 5 ? of_registers(word)
           : (group & 7) == 7 ? of_vector(word)
                              : (struct a64_operands){0};
}
