/* An errand: calls that a stopped thread of another process is sent to make, after which it goes on as it would have.
 *
 * All that it needs to come back is on its own stack before any register changes, and it comes back by itself. So
 * whoever sent it may die at any moment. It makes the calls on a new stack, with signals blocked, and keeps errno and
 * dlerror. `registers` is a user_regs_struct. */
#pragma once

#include "core/arch/stopped_call.h"

#include <signal.h>

enum {
    ERRAND_CALLS = 16,
    ERRAND_RESULT_PLACES = 3,
#ifdef __aarch64__
    ERRAND_REGISTERS = 586, /* a whole signal frame */
#else
    ERRAND_REGISTERS = 17,
#endif
};

struct errand_call {
    uint64_t function; /* 0 ends the list */
    uint32_t expects;  /* the result that is a success, in its low half */
    uint32_t skips;    /* so many of the next calls, after a failure */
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
    char text[160]; /* for the calls */
    uint64_t registers[ERRAND_REGISTERS];
};

_Static_assert(offsetof(struct errand, calls) == 120 && offsetof(struct errand, registers) == 1688 &&
                   sizeof(struct errand_call) == 88,
               "as in errand_layout.h");

/* Runs at any address, from its first byte. Its last eight bytes are for the address of a struct errand_gate. */
extern const uint8_t errand_code[], errand_code_end[];
/* Another way in, for a thread whose system call has fallen short. The `function` of each call is a system call's
 * number. They are made on its own stack and with its own signals, until one fails, and their counts are added to the
 * first one's unless they have `skips`. All that follows it in the code is no part of an ordinary errand. */
extern const uint8_t errand_transfer[];

/* A function of the address of 32 bits. It waits until they are 0, through any signal, and after five seconds makes
 * them so. */
extern const uint8_t errand_wait[];

/* Keeps forks and an errand apart. */
struct errand_gate {
    uint32_t forks; /* under way, or waiting */
    uint32_t is_closed;
};
/* Handlers for pthread_atfork. The first waits for `is_closed` in that way. */
extern const uint8_t errand_before_fork[], errand_after_fork[], errand_in_child[];
/* Functions of a gate's address. The first gives `forks`, and has closed the gate if that is 0. The second gives its
 * argument. */
extern const uint8_t errand_close_gate[], errand_open_gate[];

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
