#include "core/arch/x86_64/writer.h"

#include "core/arch/x86_64/decode.h"
#include "core/arch/x86_64/jumps.h"
#include "core/base/macros.h"

struct emitter x86_writer_over(uint8_t *bytes, size_t capacity, uint64_t address)
{
    memset(bytes, INT3, capacity);
    return (struct emitter){.bytes = bytes, .capacity = capacity, .address = address};
}

void x86_put_distance(struct emitter *writer, uint64_t target, size_t trailing)
{
    int64_t distance = (int64_t)(target - (writer->address + writer->size + DISTANCE_SIZE + trailing));
    writer->failed |= distance != (int32_t)distance;
    emit(writer, &distance, DISTANCE_SIZE);
}

void x86_put_jump(struct emitter *writer, uint64_t target)
{
    emit(writer, (uint8_t[]){JUMP_OPCODE}, 1);
    x86_put_distance(writer, target, 0);
}

void x86_put_jump_through(struct emitter *writer, uint64_t slot)
{
    emit(writer, (uint8_t[]){0xff, 0x25}, 2);
    x86_put_distance(writer, slot, 0);
}

void x86_put_push_from(struct emitter *writer, uint64_t slot)
{
    emit(writer, (uint8_t[]){0xff, 0x35}, 2);
    x86_put_distance(writer, slot, 0);
}

static void put_copy(struct emitter *writer, const struct x86_instruction *instruction)
{
    size_t before = instruction->displacement_at ? instruction->displacement_at : instruction->length;
    emit(writer, instruction->bytes, before);
    if (!instruction->displacement_at)
        return;
    size_t trailing = instruction->length - before - DISTANCE_SIZE;
    x86_put_distance(writer, instruction->target, trailing);
    emit(writer, instruction->bytes + before + DISTANCE_SIZE, trailing);
}

/* As a push and a jump. The callee returns straight to the function, so that unwinders never meet the stub. */
static void put_call(struct emitter *writer, const struct x86_instruction *call)
{
    enum {
        PUSH_SIZE = 6,
        CALL_TO_JUMP = 6 << 3 /* turns the ModRM's operation from 2 to 4 */
    };
    size_t jump_size = call->kind == X86_CALL ? JUMP_SIZE : call->length;
    x86_put_push_from(writer, writer->address + writer->size + PUSH_SIZE + jump_size);
    size_t start = writer->size;
    if (call->kind == X86_CALL)
        x86_put_jump(writer, call->target);
    else
        put_copy(writer, call);
    if (call->kind != X86_CALL && !writer->failed)
        writer->bytes[start + call->modrm_at] ^= CALL_TO_JUMP;
    emit(writer, &(uint64_t){call->address + call->length}, sizeof(uint64_t));
}

void x86_put_displaced(struct emitter *writer, struct cursor displaced)
{
    emit(writer, ENDBR64, ENDBR64_SIZE);
    for (struct x86_instruction instruction; x86_decode(&displaced, &instruction);) {
        if (instruction.kind == X86_CALL || instruction.kind == X86_INDIRECT_CALL) {
            put_call(writer, &instruction);
            return;
        }
        if (instruction.kind == X86_JUMP) {
            x86_put_jump(writer, instruction.target);
        } else if (instruction.kind == X86_BRANCH) {
            emit(writer, (uint8_t[]){0x0f, 0x80 | (instruction.opcode & 0xf)}, 2);
            x86_put_distance(writer, instruction.target, 0);
        } else {
            put_copy(writer, &instruction);
        }
    }
    x86_put_jump(writer, displaced.address);
}

static bool encode_jump(struct patch_write *write, uintptr_t from, uintptr_t to)
{
    *write = (struct patch_write){.address = from, .size = JUMP_SIZE};
    struct emitter writer = x86_writer_over(write->bytes, sizeof write->bytes, from);
    x86_put_jump(&writer, to);
    return !writer.failed;
}

bool x86_encode_jumps(const struct patch_plan *plan, uintptr_t stub, struct patch_write *hop, struct patch_write *entry)
{
    uintptr_t site = plan->displaced.address;
    hop->size = 0;
    if (plan->hop) {
        uint8_t distance = (uint8_t)(plan->hop - site - SHORT_JUMP_SIZE);
        *entry = (struct patch_write){site, SHORT_JUMP_SIZE, {SHORT_JUMP_OPCODE, distance}};
        return encode_jump(hop, plan->hop, stub);
    }
    bool reaches = encode_jump(entry, site, stub);
    entry->size = (uint8_t)LESSER(plan->displaced.left, JUMP_SIZE);
    return reaches;
}
