#include "core/arch/call_stubs.h"

#include "core/arch/x86_64/writer.h"

#include <x86intrin.h>

/* The function's number stands just before the way on, where the handler finds it. */
enum {
    WAY_ON_AT = 20,
    POINTERS_AT = CALL_STUB_SIZE - 2 * sizeof(uintptr_t),
    OWN_POINTER_AT = POINTERS_AT - sizeof(uintptr_t)
};

static struct x86_writer begin_stub(const struct call_stub *stub)
{
    struct x86_writer writer = x86_writer_over(stub->bytes, CALL_STUB_SIZE, stub->address);
    const uintptr_t pointers[] = {stub->address + WAY_ON_AT, (uintptr_t)stub->handler};
    memcpy(stub->bytes + POINTERS_AT, pointers, sizeof pointers);
    writer.capacity = POINTERS_AT;
    x86_put_push_from(&writer, stub->address + POINTERS_AT);
    x86_put_jump_through(&writer, stub->address + POINTERS_AT + sizeof(uintptr_t));
    writer.size = WAY_ON_AT - sizeof stub->function;
    x86_put(&writer, &stub->function, sizeof stub->function);
    return writer;
}

bool call_stub_for_entry(const struct call_stub *stub, const struct patch_plan *plan, struct patch_write *hop,
                         struct patch_write *entry)
{
    struct x86_writer writer = begin_stub(stub);
    x86_put_displaced(&writer, plan->displaced);
    return x86_encode_jumps(plan, stub->address, hop, entry) && !writer.failed;
}

/* The slot itself stays as it is, so lazy binding and the function's address do too. */
bool call_stub_for_import(const struct call_stub *stub, uintptr_t site, uintptr_t slot, struct patch_write *write)
{
    struct x86_writer writer = begin_stub(stub);
    x86_put_jump_through(&writer, slot);
    memcpy(stub->bytes + OWN_POINTER_AT, &stub->address, sizeof stub->address);
    *write = (struct patch_write){.address = site, .size = DISTANCE_SIZE};
    struct x86_writer change = x86_writer_over(write->bytes, DISTANCE_SIZE, site);
    x86_put_distance(&change, stub->address + OWN_POINTER_AT, 0);
    return !writer.failed && !change.failed;
}

/* A real call and a real return, so that the processor predicts both returns. call_entry.S has the unwind rules. */
void return_stub_encode(uintptr_t stub, uintptr_t exit, uint8_t code[RETURN_STUB_SIZE])
{
    const uint8_t call_way_on[] = {0xff, 0x54, 0x24, 0xf0}; /* call *-16(%rsp) */
    struct x86_writer writer = x86_writer_over(code, RETURN_STUB_SIZE, stub);
    x86_put(&writer, call_way_on, sizeof call_way_on);
    x86_put_push_from(&writer, stub + RETURN_POOL_SIZE);
    x86_put_jump(&writer, exit);
}

uintptr_t *return_address_slot(uintptr_t sp)
{
    return (uintptr_t *)sp - 1;
}

uint64_t ticks_now(void)
{
    return __rdtsc();
}
