#include "core/arch/call_stubs.h"

#include "core/arch/x86_64/call_stub_layout.h"
#include "core/arch/x86_64/decode.h"
#include "core/arch/x86_64/writer.h"

#include <x86intrin.h>

static struct x86_writer begin_stub(const struct call_stub *stub, int32_t to_site)
{
    struct x86_writer writer = x86_writer_over(stub->bytes, CALL_STUB_SIZE, stub->address);
    const uintptr_t pointers[] = {stub->address + STUB_WAY_ON_AT, (uintptr_t)stub->handler};
    memcpy(stub->bytes + STUB_POINTERS_AT, pointers, sizeof pointers);
    writer.capacity = STUB_ORIGIN_AT;
    x86_put_push_from(&writer, stub->address + STUB_POINTERS_AT);
    x86_put_jump_through(&writer, stub->address + STUB_POINTERS_AT + sizeof(uintptr_t));
    x86_put(&writer, &to_site, sizeof to_site);
    x86_put(&writer, &stub->function, sizeof stub->function);
    return writer;
}

bool call_stub_for_entry(const struct call_stub *stub, const struct patch_plan *plan, struct patch_write *hop,
                         struct patch_write *entry)
{
    struct stub_origin origin = {0};
    struct cursor rest = plan->displaced;
    for (struct x86_instruction instruction; rest.left;) {
        if (origin.count == JUMP_SIZE || !x86_decode(&rest, &instruction) || instruction.bytes[0] == INT3)
            return false;
        origin.starts[++origin.count] = (uint8_t)(rest.address - plan->displaced.address);
    }
    struct x86_writer writer = begin_stub(stub, (int32_t)(plan->displaced.address - stub->address));
    memcpy(stub->bytes + STUB_ORIGIN_AT, &origin, sizeof origin);
    x86_put_displaced(&writer, plan->displaced);
    return x86_encode_jumps(plan, stub->address, hop, entry) && !writer.failed;
}

/* The slot itself stays as it is, so lazy binding and the function's address do too. */
bool call_stub_for_import(const struct call_stub *stub, uintptr_t site, uintptr_t slot, struct patch_write *write)
{
    struct x86_writer writer = begin_stub(stub, 0);
    x86_put_jump_through(&writer, slot);
    memcpy(stub->bytes + STUB_OWN_POINTER_AT, &stub->address, sizeof stub->address);
    *write = (struct patch_write){.address = site, .size = DISTANCE_SIZE};
    struct x86_writer change = x86_writer_over(write->bytes, DISTANCE_SIZE, site);
    x86_put_distance(&change, stub->address + STUB_OWN_POINTER_AT, 0);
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
