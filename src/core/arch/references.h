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
    uint64_t from, to; /* `from` is inside the instruction */
    enum reference_kind kind;
    uint64_t operand; /* of a far one: the four bytes that say where it leads */
};

/* For references that could span a module, and lead to one of `size` bytes at `low`. The rest starts as 0. */
struct reference_search {
    struct cursor code;
    uint64_t low, size;
    bool wants_only_branches; /* it may then be quicker, and use less stack */
    size_t at;
    uint64_t last_found; /* from there */
    uint64_t candidates; /* a bit for each of the 64 places up to `at` that is still to be looked at */
};

/* It does not know where functions or even instructions begin. So it also yields noise, and some references twice. */
bool code_next_far_reference(struct reference_search *search, struct code_reference *reference);

/* Whether a far reference is an instruction of `function`, which starts at one. */
bool code_confirms_reference(struct cursor function, const struct code_reference *reference);

/* Takes off `function` what confirming a reference at `address`, or after it, does not need. */
void code_skip_toward(struct cursor *function, uint64_t address);

enum pointer_use {
    POINTER_IS_CALLED = 1,
    POINTER_IS_KEPT = 2, /* stored, compared, passed on or returned, so its value matters */
};

/* Where control goes that a function's own code does not show. */
struct surroundings {
    struct patch_module *module; /* for its switches' tables */
    /* What follows such a call is some other path's code. */
    bool (*never_returns)(const struct surroundings *surroundings, uint64_t address, bool is_slot);
};

/* Whether a whole function has no way out but its calls and traps. */
bool code_never_returns(struct cursor function);

/* What `function` may do, on any path, with the pointer that a REFERENCE_LOAD reads. A set of enum pointer_use. */
unsigned code_uses_of_load(struct cursor function, const struct code_reference *reference,
                           const struct surroundings *surroundings);

/* The jumps that the other leaves out, which reach at most NEAR_REFERENCE_REACH. `code` starts at an instruction. */
bool code_next_near_reference(struct cursor *code, struct code_reference *reference);

enum {
    NEAR_REFERENCE_REACH = 130
};
