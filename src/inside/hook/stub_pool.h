/* Finds executable room for stubs within reach of the code that jumps to them. A stub is never freed: a thread may be
 * in it at any time. Call with the engine's lock held. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct stub {
    uintptr_t code;          /* PATCH_STUB_SIZE bytes, readable and executable */
    _Atomic uintptr_t *slot; /* writable, and near the code */
};

/* A stub that starts between `low` and `high`, inclusive. False if that range has no room. */
bool stub_allocate(uintptr_t low, uintptr_t high, struct stub *stub);
