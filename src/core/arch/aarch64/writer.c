#include "core/arch/aarch64/writer.h"

#define B 0x14000000U
#define BR 0xd61f0000U
#define RET_TO 0xd65f0000U
#define ADR 0x10000000U
#define LDR_LITERAL 0x58000000U
#define LDR 0xf9400000U
#define SIGN_TO_AUTHENTICATE 0x80U

struct emitter a64_writer_over(uint8_t *bytes, size_t capacity, uint64_t address)
{
    memset(bytes, 0, capacity);
    return (struct emitter){.bytes = bytes, .capacity = capacity, .address = address};
}

void a64_put(struct emitter *writer, uint32_t word)
{
    emit(writer, &word, sizeof word);
}

static bool reaches(const struct emitter *writer, uint64_t target, unsigned bits)
{
    return (target - emitter_here(writer) + ((uint64_t)A64_SIZE << (bits - 1))) / A64_SIZE >> bits == 0;
}

static void put_with_distance(struct emitter *writer, uint32_t word, unsigned low, unsigned bits, uint64_t target)
{
    uint32_t mask = ((1U << bits) - 1) << low;
    writer->failed |= !reaches(writer, target, bits);
    a64_put(writer, (word & ~mask) | ((uint32_t)((target - emitter_here(writer)) / A64_SIZE) << low & mask));
}

void a64_put_jump(struct emitter *writer, uint64_t target)
{
    put_with_distance(writer, B, 0, 26, target);
}

void a64_put_jump_to(struct emitter *writer, unsigned number)
{
    a64_put(writer, BR | number << 5);
}

void a64_put_address(struct emitter *writer, unsigned number, uint64_t near_address)
{
    put_with_distance(writer, ADR | number, 5, 19, near_address);
}

void a64_put_load(struct emitter *writer, unsigned number, uint64_t near_address)
{
    put_with_distance(writer, LDR_LITERAL | number, 5, 19, near_address);
}

void a64_put_value(struct emitter *writer, unsigned number, uint64_t value)
{
    if (writer->capacity - writer->size < sizeof value) {
        writer->failed = true;
        return;
    }
    writer->capacity -= sizeof value;
    memcpy(writer->bytes + writer->capacity, &value, sizeof value);
    a64_put_load(writer, number, writer->address + writer->capacity);
}

void a64_put_jump_through(struct emitter *writer, uint64_t slot)
{
    a64_put_value(writer, A64_IP0, slot);
    a64_put(writer, LDR | A64_IP0 << 5 | A64_IP1);
    a64_put_jump_to(writer, A64_IP1);
}

void a64_put_unsigning(struct emitter *writer, struct cursor displaced)
{
    if (displaced.left > A64_SIZE)
        a64_put(writer, (uint32_t)cursor_unsigned(&displaced, A64_SIZE) | SIGN_TO_AUTHENTICATE);
}

/* A direct jump's target may have no landing pad, and a return needs none. */
static void put_any_jump(struct emitter *writer, uint64_t target)
{
    if (reaches(writer, target, 26)) {
        a64_put_jump(writer, target);
        return;
    }
    a64_put_value(writer, A64_IP0, target);
    a64_put(writer, RET_TO | A64_IP0 << 5);
}

static void put_literal_load(struct emitter *writer, const struct a64_instruction *load)
{
    /* By whether it is of a vector, and its size: ldr w, ldr x, ldrsw, prfm; ldr s, ldr d, ldr q. */
    static const uint32_t through_register[2][4] = {{0xb9400000, LDR, 0xb9800000, 0xf9800000},
                                                    {0xbd400000, 0xfd400000, 0x3dc00000}};
    a64_put_value(writer, A64_IP0, load->target);
    a64_put(writer, through_register[a64_field(load->word, 26, 1)][load->word >> 30] | A64_IP0 << 5 |
                        a64_field(load->word, 0, 5));
}

void a64_put_displaced(struct emitter *writer, struct cursor displaced)
{
    struct a64_instruction moved = {0};
    while (a64_next(&displaced, &moved)) {
        if (moved.kind == A64_ADDRESS)
            a64_put_value(writer, a64_field(moved.word, 0, 5), moved.target);
        else if (moved.kind == A64_LITERAL)
            put_literal_load(writer, &moved);
        else if (moved.kind == A64_BRANCH) /* over the jump back */
            put_with_distance(writer, moved.word, 5, moved.distance_size,
                              emitter_here(writer) + (uint64_t)2 * A64_SIZE);
        else if (moved.kind ==
                 A64_CALL) /* it returns straight to the function, so that unwinders never meet the stub */
            a64_put_value(writer, A64_LINK, displaced.address);
        else if (moved.kind != A64_JUMP)
            a64_put(writer, moved.word);
    }
    if (moved.kind != A64_JUMP && moved.kind != A64_CALL)
        a64_put_jump(writer, displaced.address);
    if (a64_is_jump_or_branch(&moved) || moved.kind == A64_CALL)
        put_any_jump(writer, moved.target);
}

bool a64_encode_jump(struct cursor displaced, uintptr_t stub, struct patch_write *write)
{
    *write = (struct patch_write){.address = displaced.address, .size = (uint8_t)displaced.left};
    struct emitter writer = a64_writer_over(write->bytes, sizeof write->bytes, displaced.address);
    emit(&writer, displaced.data, displaced.left - A64_SIZE);
    a64_put_jump(&writer, stub);
    return !writer.failed;
}
