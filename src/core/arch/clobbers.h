/* Which registers a function really changes, for the host's CPU.
 *
 * A compiler that sees both a caller and its callee may keep values across the call in registers that the ABI gives to
 * the callee, and may leave the stack unaligned (gcc's -fipa-ra and -fipa-stack-alignment, both on at -O2). Whatever
 * stands in for such a callee must then do no more harm than it did. */
#pragma once

#include "core/base/cursor.h"

enum {
    ALL_RESULTS = 0xffff
};

struct clobbers {
    bool is_open;     /* it calls code that its compiler could not see, so its callers assume the worst */
    bool reads_stack; /* so it may have large arguments there */
    unsigned results; /* a bit for each of the ABI's result registers that it may write */
};

struct code_source {
    /* The whole of the function that holds `address`; failing that, a failed cursor. */
    struct cursor (*function_at)(const struct code_source *source, uint64_t address);
    /* From `address` on, as it was before any patch. May end after a few instructions. */
    struct cursor (*code_at)(const struct code_source *source, uint64_t address);
};

/* Of the function at `address`, and of all that it calls. */
struct clobbers clobbers_of(const struct code_source *source, uint64_t address, size_t size);

/* Whether it may keep more than 128 bits in a vector register. */
bool code_uses_wide_vectors(struct cursor function);
