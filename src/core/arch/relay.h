/* A relay stands between a call and its target, for the host's CPU. It keeps every register, asks a function of ours
 * where the call goes, and then either jumps there or makes the call from a frame of its own. */
#pragma once

#include "core/arch/patch.h"

/* relay.S knows this layout. */
struct relay_call {
    uintptr_t return_address, sp, fp; /* the caller's, as they will be after the call; a jump may change the first */

    uintptr_t target;
    /* The rest starts as 0, which means a jump. */
    uint32_t has_frame;    /* the call returns through the relay, with all but its results as they were before */
    uint32_t is_marked;    /* its return address is then relay_marked_return */
    uint32_t stack_size;   /* how much of the caller's stack may hold arguments; a multiple of 8 */
    uint16_t kept_results; /* result registers that are put back too, as in struct clobbers */
    uint16_t keeps_wide_vectors;
};

/* `choose` runs wherever the call does, and must leave errno alone. */
struct relay {
    void (*choose)(struct relay *relay, struct relay_call *call);
};

extern const char relay_marked_return[];

/* A stub that enters the relay whose address is in `slot`. */
void patch_encode_relay(uintptr_t stub, uintptr_t slot, uint8_t code[PATCH_STUB_SIZE]);

/* A relay keeps only 128 bits of each vector. This keeps the rest, for work that libc's string functions may do. */
void relay_keeping_wide_vectors(void (*work)(void *context), void *context);
