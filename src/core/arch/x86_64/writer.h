/* Assembles the few instructions that stubs are made of. */
#pragma once

#include "core/arch/emitter.h"
#include "core/arch/patch.h"

enum {
    INT3 = 0xcc,
    DISTANCE_SIZE = 4
};

/* Fills the bytes with traps first. */
struct emitter x86_writer_over(uint8_t *bytes, size_t capacity, uint64_t address);

/* `trailing` bytes of the instruction come after the distance, which counts from the instruction's end. */
void x86_put_distance(struct emitter *writer, uint64_t target, size_t trailing);
void x86_put_jump(struct emitter *writer, uint64_t target);
void x86_put_jump_through(struct emitter *writer, uint64_t slot);
void x86_put_push_from(struct emitter *writer, uint64_t slot);
/* A landing pad, the instructions, and a jump to what followed them. */
void x86_put_displaced(struct emitter *writer, struct cursor displaced);

/* The jumps from a function's entry to its stub. */
bool x86_encode_jumps(const struct patch_plan *plan, uintptr_t stub, struct patch_write *hop,
                      struct patch_write *entry);
