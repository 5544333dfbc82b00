/* Writes the hook engine's stubs, and stores patches. */
#include "core/arch/patch.h"

#include "core/arch/aarch64/vectors.h"
#include "core/arch/aarch64/writer.h"
#include "core/arch/relay.h"

bool patch_encode(const struct patch_plan *plan, uintptr_t stub, uintptr_t slot, struct patch_code *code)
{
    struct emitter writer = a64_writer_over(code->stub, sizeof code->stub, stub);
    a64_put_unsigning(&writer, plan->displaced);
    a64_put_load(&writer, A64_IP0, slot);
    a64_put_jump_to(&writer, A64_IP0);
    code->original = emitter_here(&writer);
    a64_put_displaced(&writer, plan->displaced);
    code->hop.size = 0;
    return a64_encode_jump(plan->displaced, stub, &code->entry) && !writer.failed;
}

uint8_t patch_opcode(const uint8_t *code, size_t size)
{
    return code[size - 1];
}

void patch_store(const struct patch_write *write)
{
    uint32_t word;
    size_t last = write->size - sizeof word;
    memcpy(&word, write->bytes + last, sizeof word);
    __atomic_store_n((uint32_t *)(write->address + last), word, __ATOMIC_RELEASE);
    __builtin___clear_cache((char *)write->address + last, (char *)write->address + write->size);
}

void patch_encode_getter(uintptr_t stub, uintptr_t slot, uint8_t code[PATCH_STUB_SIZE])
{
    const uint32_t ret = 0xd65f03c0;
    struct emitter writer = a64_writer_over(code, PATCH_STUB_SIZE, stub);
    a64_put_load(&writer, 0, slot);
    a64_put(&writer, ret);
}

void patch_encode_relay(uintptr_t stub, uintptr_t slot, uint8_t code[PATCH_STUB_SIZE])
{
    extern const char relay_entry[];
    a64_measure_vectors();
    struct emitter writer = a64_writer_over(code, PATCH_STUB_SIZE, stub);
    a64_put_load(&writer, A64_IP1, slot);
    a64_put_value(&writer, A64_IP0, (uintptr_t)relay_entry);
    a64_put_jump_to(&writer, A64_IP0);
}
