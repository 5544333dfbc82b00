/* An errand: calls that a stopped thread of another process is sent to make, after which it goes on as it would have.
 *
 * All that it needs to come back is on its own stack before any register changes, and it comes back by itself. So
 * whoever sent it may die at any moment. It makes the calls on a new stack, with signals blocked, and keeps errno and
 * dlerror. `registers` is a user_regs_struct. Only x86-64 has this so far. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    ERRAND_CALLS = 8,
    ERRAND_RESULT_PLACES = 3,
    ERRAND_REGISTERS = 17,
};

struct errand_call {
    uint64_t function; /* 0 ends the list */
    uint64_t needs;    /* unless 0, the call is made only if the one before gave this */
    uint64_t arguments[6];
    uint64_t result_to[ERRAND_RESULT_PLACES]; /* addresses, such as those of later calls' arguments; or 0 */
};

/* The assembly knows this layout. */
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

/* Runs at any address. */
extern const uint8_t errand_code[], errand_code_end[];

/* Whether this machine can save all that the calls may change. */
bool errand_is_supported(void);

/* The system call that a thread was stopped in, or at the end of. */
struct halted_call {
    int64_t number; /* negative if there is none */
    uint64_t second_argument;
    bool was_waiting;
};

struct halted_call errand_halted_call(const void *registers);

/* Where on the thread's stack the errand belongs. */
uint64_t errand_address(const void *registers);
/* Notes in the errand how to come back, and changes the registers to those that start it. */
void errand_divert(struct errand *errand, void *registers, uint64_t code);
