/* Assembles the few instructions that stubs are made of. */
#pragma once

#include "core/arch/patch.h"

enum {
    INT3 = 0xcc,
    DISTANCE_SIZE = 4
};

struct x86_writer {
    uint8_t *bytes;
    size_t size, capacity;
    uint64_t address; /* where bytes[0] will be */
    bool failed;      /* something did not fit, or was out of reach */
};

/* Fills the bytes with traps first. */
struct x86_writer x86_writer_over(uint8_t *bytes, size_t capacity, uint64_t address);

void x86_put(struct x86_writer *writer, const void *bytes, size_t size);
/* `trailing` bytes of the instruction come after the distance, which counts from the instruction's end. */
void x86_put_distance(struct x86_writer *writer, uint64_t target, size_t trailing);
void x86_put_jump(struct x86_writer *writer, uint64_t target);
void x86_put_jump_through(struct x86_writer *writer, uint64_t slot);
void x86_put_push_from(struct x86_writer *writer, uint64_t slot);
/* A landing pad, the instructions, and a jump to what followed them. */
void x86_put_displaced(struct x86_writer *writer, struct cursor displaced);

/* The jumps from a function's entry to its stub. */
bool x86_encode_jumps(const struct patch_plan *plan, uintptr_t stub, struct patch_write *hop,
                      struct patch_write *entry);
