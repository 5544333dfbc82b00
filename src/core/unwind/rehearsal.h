/* Runs code on paper, for frames that have no CFI: PLT and hook stubs, crt helpers, JIT code. Wherever a function is
 * stopped, the way to its return says where the return address is. Writes to no target. Signal-safe. */
#pragma once

#include "core/unwind/step.h"

enum {
    REHEARSAL_PATHS = 4,
    REHEARSAL_STORES = 16
};

struct rehearsal {
    struct memory stack; /* the target's, with the stores below on top */
    struct unwind_target *target;
    struct registers registers;
    struct {
        uint64_t address, value;
        bool is_known;
    } stores[REHEARSAL_STORES];
    unsigned store_count;
    unsigned branch_count;
    uint64_t sp_at_call; /* of the last call that was passed over; 0 if none */
    bool is_exact;       /* every register that is known is right, so addresses made of them may be read */
};

enum rehearsal_end {
    REHEARSAL_RETURNS,       /* or calls on in its stead: the registers are as at a function's entry */
    REHEARSAL_REACHES_RULES, /* `entry` covers the pc */
    REHEARSAL_NOT_CODE,
    REHEARSAL_LOST,
};

/* Conditions are not evaluated. Each `path`, below REHEARSAL_PATHS, takes other branches. */
enum rehearsal_end rehearse(struct rehearsal *rehearsal, struct unwind_target *target, const struct unwind_frame *frame,
                            unsigned path, struct frame_entry *entry);

/* Whether `address` comes right after a call. True on a CPU whose instructions are not known. */
bool code_follows_call(const struct cpu *cpu, struct memory *code, uint64_t address);

/* Whether the code at `address` moves the stack pointer on its way out, though `entry` has no rule at all. glibc's
 * swapcontext does once it is on the new stack, and so does assembly with an empty pair of CFI directives. */
bool code_belies_rules(const struct cpu *cpu, struct memory *code, const struct frame_entry *entry, uint64_t address);
