/* Writes the hook engine's stubs, and stores patches. */
#include "core/arch/patch.h"

#include "core/arch/relay.h"
#include "core/arch/x86_64/jumps.h"
#include "core/arch/x86_64/writer.h"
#include "core/base/macros.h"

enum {
    ORIGINAL_AT = 8
};

bool patch_encode(const struct patch_plan *plan, uintptr_t stub, uintptr_t slot, struct patch_code *code)
{
    struct emitter writer = x86_writer_over(code->stub, sizeof code->stub, stub);
    x86_put_jump_through(&writer, slot);
    writer.size = ORIGINAL_AT;
    code->original = stub + ORIGINAL_AT;
    x86_put_displaced(&writer, plan->displaced);
    return x86_encode_jumps(plan, stub, &code->hop, &code->entry) && !writer.failed;
}

uint8_t patch_opcode(const uint8_t *code, size_t size)
{
    (void)size;
    return code[0];
}

void patch_store(const struct patch_write *write)
{
    uintptr_t last_word_of_line = ROUND_DOWN(write->address, CACHE_LINE) + CACHE_LINE - sizeof(uint64_t);
    uintptr_t word_address = LESSER(write->address, last_word_of_line);
    size_t offset = write->address - word_address;
    if (offset + write->size > sizeof(uint64_t)) {
        /* Byte by byte: the function being patched may be memcpy. */
        for (size_t i = 0; i < write->size; i++)
            ((volatile uint8_t *)write->address)[i] = write->bytes[i];
        return;
    }
    uint64_t word;
    memcpy(&word, (const void *)word_address, sizeof word);
    memcpy((uint8_t *)&word + offset, write->bytes, write->size);
    __asm__ volatile("xchg %0, (%1)" : "+r"(word) : "r"(word_address) : "memory");
}

void patch_encode_getter(uintptr_t stub, uintptr_t slot, uint8_t code[PATCH_STUB_SIZE])
{
    struct emitter writer = x86_writer_over(code, PATCH_STUB_SIZE, stub);
    const uint8_t load_result[] = {0x48, 0x8b, 0x05};
    const uint8_t ret = 0xc3;
    emit(&writer, ENDBR64, ENDBR64_SIZE);
    emit(&writer, load_result, sizeof load_result);
    x86_put_distance(&writer, slot, 0);
    emit(&writer, &ret, sizeof ret);
}

void patch_encode_relay(uintptr_t stub, uintptr_t slot, uint8_t code[PATCH_STUB_SIZE])
{
    extern const char relay_entry[];
    struct emitter writer = x86_writer_over(code, PATCH_STUB_SIZE, stub);
    size_t pointer_at = PATCH_STUB_SIZE - sizeof(uintptr_t);
    emit(&writer, ENDBR64, ENDBR64_SIZE);
    x86_put_push_from(&writer, slot);
    x86_put_jump_through(&writer, stub + pointer_at);
    memcpy(code + pointer_at, &(uintptr_t){(uintptr_t)relay_entry}, sizeof(uintptr_t));
}
