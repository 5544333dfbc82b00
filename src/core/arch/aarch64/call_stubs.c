#include "core/arch/call_stubs.h"

#include "core/arch/aarch64/vectors.h"
#include "core/arch/aarch64/writer.h"

/* A stub jumps to the handler with the way on in x17, and the function's number just before that. An import's also has
 * a stand-in for the load of its slot, which gives the stub's address instead. */
enum {
    STUB_SITE_AT = 16, /* the distance to the instruction that the patch replaced */
    STUB_WAY_ON_AT = 24,
    STUB_STAND_IN_AT = 36,
    STUB_ORIGIN_AT = CALL_STUB_SIZE - 8 /* the instructions that it displaced; 0 in an import's */
};

static struct emitter begin_stub(const struct call_stub *stub, struct cursor displaced, uintptr_t site)
{
    a64_measure_vectors();
    struct emitter writer = a64_writer_over(stub->bytes, CALL_STUB_SIZE, stub->address);
    writer.capacity = STUB_ORIGIN_AT;
    a64_put_unsigning(&writer, displaced);
    a64_put_address(&writer, A64_IP1, stub->address + STUB_WAY_ON_AT);
    a64_put_value(&writer, A64_IP0, (uintptr_t)stub->handler);
    a64_put_jump_to(&writer, A64_IP0);
    writer.size = STUB_SITE_AT;
    a64_put(&writer, (uint32_t)(site - stub->address));
    a64_put(&writer, stub->function);
    return writer;
}

bool call_stub_for_entry(const struct call_stub *stub, const struct patch_plan *plan, struct patch_write *hop,
                         struct patch_write *entry)
{
    struct cursor displaced = plan->displaced;
    if (displaced.left != A64_SIZE && displaced.left != CALL_STUB_SIZE - STUB_ORIGIN_AT)
        return false;
    struct emitter writer = begin_stub(stub, displaced, displaced.address + displaced.left - A64_SIZE);
    memcpy(stub->bytes + CALL_STUB_SIZE - displaced.left, displaced.data, displaced.left);
    a64_put_displaced(&writer, displaced);
    hop->size = 0;
    return a64_encode_jump(displaced, stub->address, entry) && !writer.failed;
}

/* The slot itself stays as it is, so lazy binding and the function's address do too. */
bool call_stub_for_import(const struct call_stub *stub, uintptr_t site, uintptr_t slot, struct patch_write *write)
{
    struct cursor load = cursor_over((const void *)site, A64_SIZE, site);
    struct emitter writer = begin_stub(stub, load, site);
    a64_put_jump_through(&writer, slot);
    a64_put_address(&writer, a64_field(*(const uint32_t *)site, 0, 5), stub->address);
    a64_put_jump(&writer, site + A64_SIZE);
    return a64_encode_jump(load, stub->address + STUB_STAND_IN_AT, write) && !writer.failed;
}

/* A displaced instruction changes no register that an unwinder reads, until the last of those that stand for it. */
struct stub_standing call_stub_standing(uintptr_t stub, uintptr_t pc)
{
    const uint32_t *origin = (const uint32_t *)(stub + STUB_ORIGIN_AT);
    uintptr_t site = stub + (uintptr_t)(intptr_t) * (const int32_t *)(stub + STUB_SITE_AT);
    if (!origin[1])
        return (struct stub_standing){pc < stub + STUB_STAND_IN_AT ? 0 : site, 0};
    uintptr_t moved_at = stub + STUB_WAY_ON_AT + (origin[0] ? A64_SIZE : 0);
    if (pc < moved_at)
        return (struct stub_standing){origin[0] && pc == stub ? site : 0, 0};
    bool is_done = pc > moved_at && a64_decode(origin[1], site).kind == A64_PLAIN;
    return (struct stub_standing){is_done ? site + A64_SIZE : site, 0};
}

/* A real call and a real return, so that the processor predicts both returns. call_entry.S has the unwind rules. */
void return_stub_encode(uintptr_t stub, uintptr_t exit, uint8_t code[RETURN_STUB_SIZE])
{
    const uint32_t call_way_on = 0xd63f0000 | A64_IP1 << 5;
    struct emitter writer = a64_writer_over(code, RETURN_STUB_SIZE, stub);
    a64_put(&writer, call_way_on);
    a64_put_jump(&writer, exit);
}

uint64_t ticks_now(void)
{
    uint64_t ticks;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}
