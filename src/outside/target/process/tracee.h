/* A thread that is stopped under our ptrace. Call these from the thread that traces it. */
#pragma once

#include "core/arch/stopped_call.h"
#include "core/base/cursor.h"

enum {
    TRACEE_WORDS = 34 /* the registers of any CPU */
};

struct tracee_registers {
    uint64_t words[TRACEE_WORDS]; /* a user_regs_struct */
    size_t size;
    uint64_t thread_pointer; /* 0 unless the CPU keeps it apart */
};

/* False if it is not stopped, or is not ours. */
bool tracee_read_registers(int tid, struct tracee_registers *registers);

/* Whether a signal frame under its stack holds those very registers, so that it may just have left a handler. */
bool tracee_may_have_left_handler(int tid, const struct tracee_registers *registers, uint64_t sp);
/* Whether a stop is known to fail the call with EINTR, given what its first argument is. */
bool tracee_call_fails_at_stops(int tid, const struct stopped_call *call);
/* Whether it is getrandom, or reads /dev/zero, /dev/random or the like. */
bool tracee_reads_endless_source(int tid, const struct stopped_call *call);

/* These two leave a doubtful call alone. */

/* Some calls, such as epoll_wait, fail with EINTR at any stop. This has them start again, unless a handler runs first:
 * as they would have gone without us. `signal` is about to be delivered, or 0. */
void tracee_undo_interruption(int tid, const struct stopped_call *call, int signal);
/* A stop cuts short a read of zeros or of random bytes. It takes nothing away, so this has it start again. */
void tracee_repeat_short_read(int tid, const struct stopped_call *call);
