/* Works out on paper whether a thread's seccomp filters allow the system calls that attaching makes. Trying them could
 * kill the process. */
#pragma once

#include <grapnel/error.h>

/* The thread must be stopped under the calling thread's ptrace. */
enum grapnel_status sandbox_check(int tid, struct grapnel_error *error);

/* How many filters a thread has, from its status in /proc. */
unsigned sandbox_filter_count(const char *status);
