/* Writes a patch's jumps and its stub, moving the displaced instructions there. */
#include "core/arch/patch.h"

#include "core/arch/relay.h"
#include "core/arch/x86_64/decode.h"
#include "core/arch/x86_64/jumps.h"
#include "core/base/macros.h"

enum {
    INT3 = 0xcc,
    ORIGINAL_AT = 8,
    DISTANCE_SIZE = 4
};

struct writer {
    uint8_t *bytes;
    size_t size, capacity;
    uint64_t address; /* where bytes[0] will be */
    bool failed;
};

static void put(struct writer *writer, const void *bytes, size_t size)
{
    if (size > writer->capacity - writer->size) {
        writer->failed = true;
        return;
    }
    memcpy(writer->bytes + writer->size, bytes, size);
    writer->size += size;
}

/* `trailing` bytes of the instruction come after the distance, which counts from the instruction's end. */
static void put_distance(struct writer *writer, uint64_t target, size_t trailing)
{
    int64_t distance = (int64_t)(target - (writer->address + writer->size + DISTANCE_SIZE + trailing));
    writer->failed |= distance != (int32_t)distance;
    put(writer, &distance, DISTANCE_SIZE);
}

static void put_jump(struct writer *writer, uint64_t target)
{
    put(writer, (uint8_t[]){JUMP_OPCODE}, 1);
    put_distance(writer, target, 0);
}

/* The callee returns straight to the function, so that unwinders never meet the stub. */
static void put_call(struct writer *writer, uint64_t target, uint64_t return_address)
{
    const uint8_t push_from_past_the_jump[] = {0xff, 0x35, JUMP_SIZE, 0, 0, 0};
    put(writer, push_from_past_the_jump, sizeof push_from_past_the_jump);
    put_jump(writer, target);
    put(writer, &return_address, sizeof return_address);
}

static void put_moved(struct writer *writer, const struct x86_instruction *instruction)
{
    if (instruction->kind == X86_JUMP) {
        put_jump(writer, instruction->target);
    } else if (instruction->kind == X86_BRANCH) {
        put(writer, (uint8_t[]){0x0f, 0x80 | (instruction->opcode & 0xf)}, 2);
        put_distance(writer, instruction->target, 0);
    } else if (instruction->kind == X86_CALL) {
        put_call(writer, instruction->target, instruction->address + instruction->length);
    } else if (instruction->displacement_at) {
        size_t after = instruction->displacement_at + DISTANCE_SIZE;
        put(writer, instruction->bytes, instruction->displacement_at);
        put_distance(writer, instruction->target, instruction->length - after);
        put(writer, instruction->bytes + after, instruction->length - after);
    } else {
        put(writer, instruction->bytes, instruction->length);
    }
}

static bool encode_stub(struct cursor displaced, uintptr_t stub, uintptr_t slot, struct patch_code *code)
{
    memset(code->stub, INT3, sizeof code->stub);
    struct writer writer = {.bytes = code->stub, .capacity = sizeof code->stub, .address = stub};
    const uint8_t jump_through[] = {0xff, 0x25};
    put(&writer, jump_through, sizeof jump_through);
    put_distance(&writer, slot, 0);

    writer.size = ORIGINAL_AT;
    code->original = stub + ORIGINAL_AT;
    put(&writer, ENDBR64, ENDBR64_SIZE);
    for (struct x86_instruction instruction; x86_decode(&displaced, &instruction);)
        put_moved(&writer, &instruction);
    put_jump(&writer, displaced.address);
    return !writer.failed;
}

static bool encode_jump(struct patch_write *write, uintptr_t from, uintptr_t to)
{
    *write = (struct patch_write){.address = from, .size = JUMP_SIZE};
    struct writer writer = {.bytes = write->bytes, .capacity = sizeof write->bytes, .address = from};
    put_jump(&writer, to);
    return !writer.failed;
}

bool patch_encode(const struct patch_plan *plan, uintptr_t stub, uintptr_t slot, struct patch_code *code)
{
    uintptr_t site = plan->displaced.address;
    code->hop.size = 0;
    if (!encode_stub(plan->displaced, stub, slot, code))
        return false;
    if (plan->hop) {
        uint8_t distance = (uint8_t)(plan->hop - site - SHORT_JUMP_SIZE);
        code->entry = (struct patch_write){site, SHORT_JUMP_SIZE, {SHORT_JUMP_OPCODE, distance}};
        return encode_jump(&code->hop, plan->hop, stub);
    }
    bool reaches = encode_jump(&code->entry, site, stub);
    code->entry.size = (uint8_t)LESSER(plan->displaced.left, JUMP_SIZE);
    return reaches;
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
    memset(code, INT3, PATCH_STUB_SIZE);
    struct writer writer = {.bytes = code, .capacity = PATCH_STUB_SIZE, .address = stub};
    const uint8_t load_result[] = {0x48, 0x8b, 0x05};
    const uint8_t ret = 0xc3;
    put(&writer, ENDBR64, ENDBR64_SIZE);
    put(&writer, load_result, sizeof load_result);
    put_distance(&writer, slot, 0);
    put(&writer, &ret, sizeof ret);
}

void patch_encode_relay(uintptr_t stub, uintptr_t slot, uint8_t code[PATCH_STUB_SIZE])
{
    extern const char relay_entry[];
    memset(code, INT3, PATCH_STUB_SIZE);
    struct writer writer = {.bytes = code, .capacity = PATCH_STUB_SIZE, .address = stub};
    const uint8_t push[] = {0xff, 0x35};
    const uint8_t jump_through_what_follows[] = {0xff, 0x25, 0, 0, 0, 0};
    put(&writer, ENDBR64, ENDBR64_SIZE);
    put(&writer, push, sizeof push);
    put_distance(&writer, slot, 0);
    put(&writer, jump_through_what_follows, sizeof jump_through_what_follows);
    put(&writer, &(uintptr_t){(uintptr_t)relay_entry}, sizeof(uintptr_t));
}
