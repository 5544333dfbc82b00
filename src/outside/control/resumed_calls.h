/* A signal that a program ignores still wakes it if it is traced. This sees the call that it was in through to the end
 * that it would have had, and follows the thread's system calls for only that long. */
#pragma once

#include "outside/control/cut_call.h"
#include "outside/support/vector.h"

struct cut_calls {
    VECTOR(struct cut_call) each;
};

struct resumed_calls {
    struct cut_calls calls;
    /* Where a CPU's kernel forgets calls: the last of each thread's that a handler, or we, left unfinished. */
    struct cut_calls ended;
    bool is_closing; /* a call ends at its next stop */
};

/* For every stop, with `status` from waitpid. True if it has let the thread go on. */
bool resumed_calls_handle(struct resumed_calls *resumed, int tid, int status);
/* For a stop that was not handled, before the thread goes on with `signal`, or 0. */
void resumed_calls_undo_interruption(struct resumed_calls *resumed, int tid, int signal);
/* For a thread that has ended. */
void resumed_calls_forget(struct resumed_calls *resumed, int tid);
/* Wakes the waits whose time is up. Returns the milliseconds until the next one's is, or -1. */
int resumed_calls_expire(const struct resumed_calls *resumed);
