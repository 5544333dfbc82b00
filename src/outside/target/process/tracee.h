/* A thread that is stopped under our ptrace. Call these from the thread that traces it. */
#pragma once

#include "core/base/cursor.h"

enum {
    TRACEE_WORDS = 34 /* the registers of any CPU */
};

struct tracee_registers {
    uint64_t words[TRACEE_WORDS]; /* a user_regs_struct */
    size_t size;
};

/* False if it is not stopped, or is not ours. */
bool tracee_read_registers(int tid, struct tracee_registers *registers);

/* Some calls, such as epoll_wait, fail with EINTR at any stop. This has them start again, unless a handler runs first:
 * as they would have gone without us. */
void tracee_undo_interruption(int tid, const struct tracee_registers *registers);
/* A stop cuts short a read of zeros or of random bytes. It takes nothing away, so this has it start again. */
void tracee_repeat_short_read(int tid, const struct tracee_registers *registers);

struct tracee_call {
    int64_t number, result;
    uint64_t arguments[6];
    uint64_t pc; /* that it returns to */
};

/* The system call that it is returning from. False if there is none, or this CPU does not keep it. */
bool tracee_call_of(const struct tracee_registers *registers, struct tracee_call *call);
/* Sets its registers to make the call next, or as if it had just made it. */
void tracee_make_call(int tid, const struct tracee_call *call);
void tracee_return_from(int tid, const struct tracee_call *call);
/* EINTR, or one of the kernel's own codes for a restart. */
bool tracee_result_is_interruption(int64_t result);
/* Whether it is getrandom, or reads /dev/zero, /dev/random or the like. */
bool tracee_reads_endless_source(int tid, const struct tracee_call *call);
