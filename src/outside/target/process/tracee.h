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
