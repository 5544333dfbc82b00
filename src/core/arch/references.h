/* Finds where code reaches an address with no relocation, as the linker bound it, for the host's CPU. */
#pragma once

#include "core/base/cursor.h"

enum reference_kind {
    REFERENCE_CALL,
    REFERENCE_JUMP,
    REFERENCE_ADDRESS,
    REFERENCE_THROUGH, /* a call or a jump through the pointer that is there */
    REFERENCE_LOAD,    /* of that pointer */
};

struct code_reference {
    uint64_t from, to; /* `from` is inside the instruction: for a far one, the byte before its distance */
    enum reference_kind kind;
};

/* Takes `code` up to its next reference that could span a module, and leads to one of `size` bytes at `low`. It looks
 * at bytes, not at instructions, to be quick. So it also yields noise. */
bool code_next_far_reference(struct cursor *code, uint64_t low, uint64_t size, struct code_reference *reference);

/* Whether a far reference is an instruction of `function`, which starts at one. */
bool code_confirms_reference(struct cursor function, const struct code_reference *reference);

enum pointer_use {
    POINTER_IS_CALLED = 1,
    POINTER_IS_KEPT = 2, /* stored, compared, passed on or returned, so its value matters */
};

/* What `function` may do, on any path, with the pointer that a REFERENCE_LOAD reads. A set of enum pointer_use. */
unsigned code_uses_of_load(struct cursor function, const struct code_reference *reference);

/* The jumps that the other leaves out, which reach at most NEAR_REFERENCE_REACH. `code` starts at an instruction. */
bool code_next_near_reference(struct cursor *code, struct code_reference *reference);

enum {
    NEAR_REFERENCE_REACH = 130
};
