/* Finds executable room for stubs within reach of the code that jumps to them. A stub is never freed: a thread may be
 * in it at any time. Call with the engine's lock held. */
#pragma once

#include "core/arch/relay.h"

#include <grapnel/error.h>

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct stub {
    uintptr_t code;          /* PATCH_STUB_SIZE bytes, readable and executable */
    _Atomic uintptr_t *slot; /* writable, and near the code */
};

/* A stub that starts between `low` and `high`, inclusive. False if that range has no room. */
bool stub_allocate(uintptr_t low, uintptr_t high, struct stub *stub);

/* A stub anywhere, whose code `encode` writes. */
enum grapnel_status stub_make(void (*encode)(uintptr_t stub, uintptr_t slot, uint8_t code[PATCH_STUB_SIZE]),
                              struct stub *stub, struct grapnel_error *error);
/* `*entry` is a function that enters the relay. */
enum grapnel_status stub_make_relay(struct relay *relay, uintptr_t *entry, struct grapnel_error *error);
