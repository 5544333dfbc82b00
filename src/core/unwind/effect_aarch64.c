#include "core/unwind/effect.h"

#include "core/arch/aarch64/cpu.h"
#include "core/arch/aarch64/instruction.h"

enum {
    WORD = 8
};

/* In most fields, the stack pointer's number means the zero register. */
static unsigned data_register(uint32_t word, unsigned low)
{
    return a64_field(word, low, 5) == cpu_aarch64.sp ? ALWAYS_ZERO : a64_field(word, low, 5);
}

static bool add_flow(uint32_t word, uint64_t address, struct effect *effect)
{
    static const uint8_t flows[] = {
        [A64_JUMP] = FLOW_JUMP,          [A64_BRANCH] = FLOW_BRANCH,          [A64_CALL] = FLOW_CALL,
        [A64_INDIRECT_CALL] = FLOW_CALL, [A64_INDIRECT_JUMP] = FLOW_INDIRECT, [A64_RETURN] = FLOW_RETURN,
        [A64_TRAP] = FLOW_TRAP};
    struct a64_instruction instruction = a64_decode(word, address);
    effect->flow = flows[instruction.kind];
    effect->target = instruction.distance_size ? instruction.target : data_register(word, 5);
    return effect->flow != FLOW_ON;
}

struct transfer {
    unsigned count; /* of whole integer registers */
    uint64_t offset;
    bool moves_base, moves_base_first;
};

static void add_transfer(uint32_t word, struct transfer transfer, struct effect *effect)
{
    unsigned base = a64_field(word, 5, 5);
    uint64_t offset = transfer.moves_base && !transfer.moves_base_first ? 0 : transfer.offset;
    /* The first register last: it may be the base. */
    for (unsigned i = transfer.count; i-- > 0;)
        effect_add(effect, a64_field(word, 22, 1) ? MOVE_LOAD : MOVE_STORE, data_register(word, 10 * i), base,
                   offset + i * WORD);
    if (transfer.moves_base)
        effect_add(effect, MOVE_SET, base, base, transfer.offset);
    effect->is_partial = transfer.count == 0;
}

static bool add_load_or_store(uint32_t word, struct effect *effect)
{
    if ((word & 0x3a000000) == 0x28000000) { /* ldp, stp */
        bool is_vector = a64_field(word, 26, 1);
        unsigned size = 4U << (is_vector ? a64_field(word, 30, 2) : a64_field(word, 31, 1));
        unsigned count = !is_vector && size == WORD ? 2 : 0;
        add_transfer(word,
                     (struct transfer){count, a64_signed_field(word, 15, 7) * size, a64_field(word, 23, 1),
                                       a64_field(word, 24, 1)},
                     effect);
    } else if ((word & 0x3b200400) == 0x38000400) { /* ldr and str that move their base */
        unsigned count = (word & 0xff800000) == 0xf8000000;
        add_transfer(word, (struct transfer){count, a64_signed_field(word, 12, 9), true, a64_field(word, 11, 1)},
                     effect);
    } else if ((word & 0xff800000) == 0xf9000000) { /* ldr, str */
        add_transfer(word, (struct transfer){.count = 1, .offset = a64_field(word, 10, 12) * WORD}, effect);
    } else {
        return false;
    }
    return true;
}

static void add_other(uint32_t word, uint64_t address, struct effect *effect)
{
    unsigned result = data_register(word, 0);
    if ((word & 0xbf800000) == 0x91000000) { /* add and sub of a constant */
        uint64_t amount = (uint64_t)a64_field(word, 10, 12) << 12 * a64_field(word, 22, 1);
        effect_add(effect, MOVE_SET, a64_field(word, 0, 5), a64_field(word, 5, 5),
                   a64_field(word, 30, 1) ? -amount : amount);
    } else if ((word & 0xffe0ffe0) == 0xaa0003e0) { /* mov */
        effect_add(effect, MOVE_SET, result, data_register(word, 16), 0);
    } else if ((word & 0x9f000000) == 0x90000000) { /* adrp */
        effect_add(effect, MOVE_SET, result, ALWAYS_ZERO, a64_decode(word, address).target);
    } else if ((word & 0xff000000) == 0x58000000) { /* ldr of a literal */
        effect_add(effect, MOVE_LOAD, result, ALWAYS_ZERO, address + 4 * a64_signed_field(word, 5, 19));
    } else if ((word & 0xbfe00000) == 0x8b200000 || (word & 0xff800000) == 0x92000000) { /* these can write sp */
        effect_add(effect, MOVE_SET, a64_field(word, 0, 5), NEVER_KNOWN, 0);
    } else if ((word & 0xfffff01f) != 0xd503201f) { /* not a hint, such as nop, bti or paciasp */
        bool is_integer = (word & 0x1c000000) == 0x10000000 || (word & 0x0c000000) == 0x08000000;
        effect_add(effect, MOVE_SET, is_integer ? result : NEVER_KNOWN, NEVER_KNOWN, 0);
        effect->is_partial = true;
    }
}

bool effect_of_aarch64(struct cursor *code, struct effect *effect)
{
    uint64_t address = code->address;
    uint32_t word = (uint32_t)cursor_unsigned(code, 4);
    unsigned group = a64_field(word, 25, 4);
    if (group == 0 || group == 1 || group == 3) /* unallocated, and so is what a failed read gives */
        return false;
    if (!add_flow(word, address, effect) && !add_load_or_store(word, effect))
        add_other(word, address, effect);
    return true;
}
