/* An errand: calls that a stopped thread of another process is sent to make, after which it goes on as it would have.
 *
 * All that it needs to come back is on its own stack before any register changes, and it comes back by itself. So
 * whoever sent it may die at any moment. It makes the calls on a new stack, with signals blocked, and keeps errno and
 * dlerror. `registers` is a user_regs_struct. */
#pragma once

#include "core/arch/stopped_call.h"

#include <signal.h>

enum {
    ERRAND_CALLS = 10,
    ERRAND_RESULT_PLACES = 3,
#ifdef __aarch64__
    ERRAND_REGISTERS = 586, /* a whole signal frame */
#else
    ERRAND_REGISTERS = 17,
#endif
};

struct errand_call {
    uint64_t function; /* 0 ends the list */
    uint64_t needs;    /* unless 0, the call is made only if the one before gave this */
    uint64_t arguments[6];
    uint64_t result_to[ERRAND_RESULT_PLACES]; /* addresses, such as those of later calls' arguments; or 0 */
};

struct errand {
    uint64_t scratch[7];
    uint64_t dlerror_offset; /* from errno to libc's pointer to the thread's dlerror state */
    uint64_t blocked_signals, own_signals;
    uint64_t errno_location; /* libc's function */
    uint64_t receipt_to;     /* an address, where `receipt` is stored last of all */
    uint64_t receipt;
    uint64_t restarts;         /* the thread was waiting in a system call, and begins it again */
    uint64_t restarting_flags; /* a signal that came meanwhile fails that call, unless its handler has one of these */
    struct errand_call calls[ERRAND_CALLS];
    char text[96]; /* for the calls */
    uint64_t registers[ERRAND_REGISTERS];
};

_Static_assert(offsetof(struct errand, calls) == 120 && offsetof(struct errand, registers) == 1096 &&
                   sizeof(struct errand_call) == 88,
               "as in errand_layout.h");

/* Runs at any address. */
extern const uint8_t errand_code[], errand_code_end[];
/* A function in that code, which waits until a word of 32 bits is 0, and after a second makes it so. The last eight
 * bytes of the code are for the word's address. */
extern const uint8_t errand_gate[];

/* Whether this machine can save all that the calls may change. */
bool errand_is_supported(void);

/* NULL, or why this stopped thread cannot be sent, such as "using SME". */
const char *errand_obstacle(int tid);

/* Where on the thread's stack the errand belongs. */
uint64_t errand_address(const void *registers);
/* Notes in the errand how to come back, and changes the registers to those that start it. `own_signals` must be set.
 * False if what the thread holds does not fit. */
bool errand_divert(struct errand *errand, int tid, const struct stopped_call *call, void *registers, uint64_t code);

/* For errand_divert: whether the call must begin again. It notes which signals would fail that. */
static inline bool errand_restart(struct errand *errand, const struct stopped_call *call)
{
    if (!stopped_call_was_waiting(call))
        return false;
    errand->restarts = call->result != RESTART_ALWAYS;
    errand->restarting_flags = call->result == RESTART_IF_ASKED ? SA_RESTART : 0;
    return true;
}
