/* The code that traced calls pass through, for the host's CPU.
 *
 * A traced function's entry jumps to a stub of its own, which records the call. To see the return, the call is then
 * made again from a return stub. There is one of those for each place that the program calls from, and it goes back
 * there for good. So nothing is kept per call, and longjmp, exceptions, coroutines and fork have nothing to upset. */
#pragma once

#include "core/arch/patch.h"
#include "core/arch/return_pool.h"

enum {
    CALL_STUB_SIZE = 80,
    CALL_STUB_RULES_SIZE = 96
};

/* `handler` gets the function's number and a way on to the displaced instructions. The first is call_entry. */
struct call_stub {
    uintptr_t address;
    uint8_t *bytes;
    uint32_t function;
    const void *handler;
};

/* Also gives the jumps that lead to it. False if anything is out of reach, or a debugger has a breakpoint there. */
bool call_stub_for_entry(const struct call_stub *stub, const struct patch_plan *plan, struct patch_write *hop,
                         struct patch_write *entry);
/* For an instruction that reads the import slot `slot`, and whose `operand` is at `site`; and the change to that. */
bool call_stub_for_import(const struct call_stub *stub, uintptr_t site, uintptr_t slot, struct patch_write *write);

/* Where the program would be without the stub. */
struct stub_standing {
    uintptr_t pc;   /* 0 between a call and its function */
    uint8_t pushed; /* by the stub */
};

struct stub_standing call_stub_standing(uintptr_t stub, uintptr_t pc);
/* Writes an .eh_frame_hdr and its .eh_frame for the one instruction at `pc`, in the stub at `stub`. From a displaced
 * instruction they lead to where it came from, so its function's own rules and handlers apply. Signal-safe. */
void call_stub_write_rules(uintptr_t stub, uintptr_t pc, uint8_t rules[CALL_STUB_RULES_SIZE]);

void return_stub_encode(uintptr_t stub, uintptr_t exit, uint8_t code[RETURN_STUB_SIZE]);

uint64_t ticks_now(void);
