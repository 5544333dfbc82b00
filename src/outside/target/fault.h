/* Says in words why a thread got the signal that it is dying of. */
#pragma once

#include "outside/target/target.h"

enum {
    FAULT_SECCOMP = 1 /* the code of a SIGSYS, which glibc does not name */
};

/* Sets the thread's `signal` and `fault` from the bytes of a siginfo_t. Its registers, if known, tell an overflow. */
void fault_describe(struct target *target, struct cursor signal_info, struct target_thread *thread);

/* Whether a program that dies of `signal` has crashed, rather than been told to end. */
bool fault_is_crash(int signal);
