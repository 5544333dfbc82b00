#include "core/arch/call_stubs.h"

#include "core/arch/x86_64/decode.h"
#include "core/arch/x86_64/jumps.h"
#include "core/arch/x86_64/writer.h"

#include <x86intrin.h>

/* Where its displaced instructions came from. */
struct stub_origin {
    uint8_t count;
    uint8_t starts[JUMP_SIZE + 1]; /* from the first one's, and last the end */
};

/* It pushes the way on and jumps to the handler, which finds the function's number just before the way on. */
enum {
    STUB_JUMP_AT = 6,
    STUB_SITE_AT = 12, /* the distance to its first displaced instruction's place; 0 in an import's stub */
    STUB_WAY_ON_AT = 20,
    STUB_POINTERS_AT = CALL_STUB_SIZE - 2 * sizeof(uintptr_t),
    STUB_OWN_POINTER_AT = STUB_POINTERS_AT - sizeof(uintptr_t),    /* in an import's stub */
    STUB_ORIGIN_AT = STUB_POINTERS_AT - sizeof(struct stub_origin) /* in an entry's */
};

static struct emitter begin_stub(const struct call_stub *stub, int32_t to_site)
{
    struct emitter writer = x86_writer_over(stub->bytes, CALL_STUB_SIZE, stub->address);
    const uintptr_t pointers[] = {stub->address + STUB_WAY_ON_AT, (uintptr_t)stub->handler};
    memcpy(stub->bytes + STUB_POINTERS_AT, pointers, sizeof pointers);
    writer.capacity = STUB_ORIGIN_AT;
    x86_put_push_from(&writer, stub->address + STUB_POINTERS_AT);
    x86_put_jump_through(&writer, stub->address + STUB_POINTERS_AT + sizeof(uintptr_t));
    emit(&writer, &to_site, sizeof to_site);
    emit(&writer, &stub->function, sizeof stub->function);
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
    struct emitter writer = begin_stub(stub, (int32_t)(plan->displaced.address - stub->address));
    memcpy(stub->bytes + STUB_ORIGIN_AT, &origin, sizeof origin);
    x86_put_displaced(&writer, plan->displaced);
    return x86_encode_jumps(plan, stub->address, hop, entry) && !writer.failed;
}

/* The slot itself stays as it is, so lazy binding and the function's address do too. */
bool call_stub_for_import(const struct call_stub *stub, uintptr_t site, uintptr_t slot, struct patch_write *write)
{
    struct emitter writer = begin_stub(stub, 0);
    x86_put_jump_through(&writer, slot);
    memcpy(stub->bytes + STUB_OWN_POINTER_AT, &stub->address, sizeof stub->address);
    *write = (struct patch_write){.address = site, .size = DISTANCE_SIZE};
    struct emitter change = x86_writer_over(write->bytes, DISTANCE_SIZE, site);
    x86_put_distance(&change, stub->address + STUB_OWN_POINTER_AT, 0);
    return !writer.failed && !change.failed;
}

struct stub_standing call_stub_standing(uintptr_t stub, uintptr_t pc)
{
    int32_t to_site;
    struct stub_origin origin;
    memcpy(&to_site, (const void *)(stub + STUB_SITE_AT), sizeof to_site);
    memcpy(&origin, (const void *)(stub + STUB_ORIGIN_AT), sizeof origin);
    if (!to_site || !origin.count || origin.count > JUMP_SIZE || pc <= stub + STUB_WAY_ON_AT)
        return (struct stub_standing){0, pc == stub + STUB_JUMP_AT ? sizeof pc : 0};

    uintptr_t site = stub + (uintptr_t)(intptr_t)to_site;
    uintptr_t first = stub + STUB_WAY_ON_AT + ENDBR64_SIZE;
    struct cursor code = cursor_over((const void *)first, stub + STUB_ORIGIN_AT - first, first);
    struct x86_instruction instruction = {0};
    size_t index = 0;
    while (x86_decode(&code, &instruction) && code.address <= pc && index < origin.count)
        index++;
    /* A displaced call has become a push and a jump. */
    uintptr_t place = site + origin.starts[index];
    bool is_in_call = index == origin.count && !(instruction.kind == X86_JUMP && instruction.target == place);
    return is_in_call ? (struct stub_standing){site + origin.starts[index - 1], sizeof pc}
                      : (struct stub_standing){place, 0};
}

/* A real call and a real return, so that the processor predicts both returns. call_entry.S has the unwind rules. */
void return_stub_encode(uintptr_t stub, uintptr_t exit, uint8_t code[RETURN_STUB_SIZE])
{
    const uint8_t call_way_on[] = {0xff, 0x54, 0x24, 0xf0}; /* call *-16(%rsp) */
    struct emitter writer = x86_writer_over(code, RETURN_STUB_SIZE, stub);
    emit(&writer, call_way_on, sizeof call_way_on);
    x86_put_push_from(&writer, stub + RETURN_POOL_SIZE);
    x86_put_jump(&writer, exit);
}

uint64_t ticks_now(void)
{
    return __rdtsc();
}
