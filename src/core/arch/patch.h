/* Plans and encodes a patch at a function's entry, for the host's CPU. It writes to no code itself.
 *
 * The patch jumps to a stub. The stub begins with a gate, which jumps on through a slot in writable memory, and then
 * holds the displaced instructions and a jump back. So hooks come and go by changing the slot alone. */
#pragma once

#include "core/base/cursor.h"

enum {
    PATCH_MAX_PLANS = 3,
    PATCH_MAX_WRITE = 8,
    PATCH_STUB_SIZE = 64
};

struct patch_plan {
    struct cursor displaced;       /* the instructions that move to the stub */
    uintptr_t hop;                 /* padding that will hold the jump, where only a shorter one fits the entry; or 0 */
    uintptr_t stub_low, stub_high; /* where the stub may start */
    /* Another thread could be between the displaced instructions, so there must be no other thread. */
    bool needs_solitude;
};

/* A few bytes of code. Unless the plan needs solitude, the CPU sees them change all at once. */
struct patch_write {
    uintptr_t address;
    uint8_t size;
    uint8_t bytes[PATCH_MAX_WRITE];
};

struct patch_code {
    uint8_t stub[PATCH_STUB_SIZE];
    uintptr_t original;     /* call this to run the function unhooked */
    struct patch_write hop; /* written first; its size may be 0 */
    struct patch_write entry;
};

/* The rest of a function's module, where its indirect jumps find their targets. */
struct patch_module {
    /* To the end of the segment; empty if there is none. */
    struct cursor (*bytes_from)(struct patch_module *module, uint64_t address);
    /* Whether any word of it holds `address`, or is relocated to. */
    bool (*points_to)(struct patch_module *module, uint64_t address);
};

struct patch_function {
    struct cursor code;     /* from its entry to the end of the segment */
    size_t size;            /* of the function */
    struct cursor previous; /* from the entry of the function before it, to this one's; may be empty */
    size_t previous_size;
    struct cursor nearby; /* from the entry of a function a short jump before it, to this one's; may be empty */
    /* Whether a long jump from anywhere may lead to one of these bytes. NULL if no other function branches into it. */
    bool (*is_jumped_into)(uint64_t address, uint64_t size);
    /* From `site` on, the instructions that an earlier patch there displaced; or nothing. Needed with that. */
    struct cursor (*displaced_from)(uintptr_t site);
    struct patch_module *module; /* without it, an indirect jump may lead anywhere */
};

/* The ways to patch a function, best first. `*why_not` says what stood in the way of the others. */
size_t patch_plan(const struct patch_function *function, struct patch_plan plans[PATCH_MAX_PLANS],
                  const char **why_not);

/* False for one whose stub must be at a particular place. */
bool patch_plan_takes_any_near_stub(const struct patch_plan *plan);

/* False if something that the displaced instructions refer to is out of reach from `stub`. */
bool patch_encode(const struct patch_plan *plan, uintptr_t stub, uintptr_t slot, struct patch_code *code);

/* The byte of these instructions that changes when a debugger or another patch gets there first. */
uint8_t patch_opcode(const uint8_t *code, size_t size);

/* Stores into code that is writable, and that other threads may be running; and tells the instruction cache. */
void patch_store(const struct patch_write *write);

/* A function that returns what is in `slot`, to stand as an IFUNC's resolver. */
void patch_encode_getter(uintptr_t stub, uintptr_t slot, uint8_t code[PATCH_STUB_SIZE]);
