/* The system call that a thread is at, while it is stopped under our ptrace. Each CPU's kernel keeps other parts of it.
 * Call these from the thread that traces it. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What an interrupted call returns inside the kernel. */
enum {
    RESTART_IF_ASKED = -512, /* ERESTARTSYS */
    RESTART_ALWAYS = -513,
    RESTART_UNLESS_HANDLED = -514,
    RESTART_WITH_TIME_LEFT = -516, /* likewise, but through restart_syscall */
};

struct stopped_call {
    int64_t number; /* negative if there is none */
    int64_t result;
    uint64_t arguments[6];
    uint64_t pc, sp; /* that it returns to */
    /* The kernel has forgotten the call, and this is what the registers suggest. The thread may only be about to make
     * it. Or it has come back here from a signal handler, and then the first argument is not the call's. */
    bool is_doubtful;
};

/* Whether this CPU's kernel forgets a call before the stop. Then a call that we restart does not fail for a handler. */
extern const bool stopped_calls_are_forgotten;

/* `registers` is the thread's NT_PRSTATUS. */
struct stopped_call stopped_call_read(int tid, const void *registers, size_t size);
/* Sets its registers to make the call next, or as if it had just made it. */
void stopped_call_make(int tid, const struct stopped_call *call);
void stopped_call_return(int tid, const struct stopped_call *call);

static inline bool stopped_call_is_restart(int64_t result)
{
    return result <= RESTART_IF_ASKED && result >= RESTART_WITH_TIME_LEFT;
}

static inline bool stopped_call_is_interruption(int64_t result)
{
    return result == -EINTR || stopped_call_is_restart(result);
}

static inline bool stopped_call_was_waiting(const struct stopped_call *call)
{
    return call->number >= 0 && !call->is_doubtful && stopped_call_is_interruption(call->result);
}
