/* The inner loop of a walk of the calling thread's stack. Signal-safe. */
#pragma once

#include "core/unwind/compact_rule.h"
#include "core/unwind/own_stack.h"

/* It stands at a return address that is not stored yet. */
struct walk {
    uintptr_t pc, sp;
    const uintptr_t *fp; /* where its value is: few frames need it, so it is not loaded until then */
    uintptr_t recovered_fp;
    struct stack_range stack, code;
    void **next, **end;
    uint16_t trusted_module;     /* its rules need no more checks in this walk */
    uint16_t checked_modules[4]; /* by number: those found to be still loaded */
};

/* Stores frames for as long as compact rules and the known range of the stack suffice, up to a few hundred. Returns the
 * rule of the frame that stopped it, which is stored too, even if its pc is 0. There must be room for one. */
const struct compact_rule *walk_quickly(struct walk *walk);
