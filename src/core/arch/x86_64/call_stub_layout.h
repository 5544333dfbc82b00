/* What is where in a call stub. */
#pragma once

#include "core/arch/call_stubs.h"
#include "core/arch/x86_64/jumps.h"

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
