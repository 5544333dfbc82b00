/* What is left to do of a system call that a signal has cut short: the rest of its time, or of its bytes. */
#pragma once

#include "outside/target/process/tracee.h"

#include <sys/uio.h>

struct cut_call {
    int tid;
    struct stopped_call made; /* as the program made it */
    uint64_t deadline;        /* of a wait, by system_milliseconds; 0 for a transfer */
    int64_t timeout_result;
};

/* False unless it is a wait with a timeout that was interrupted, or a transfer that fell short. */
bool cut_call_recognise(int tid, const struct stopped_call *made, struct cut_call *cut);
/* The call that goes on with it, given that `made.result` bytes are done. False if nothing is left. */
bool cut_call_rest(const struct cut_call *cut, struct stopped_call *rest);

/* Of a transfer's socket, in milliseconds; 0 if it has none. */
uint64_t cut_call_timeout(const struct cut_call *cut);

/* What is left of a transfer that has a list of buffers. */
struct cut_vector {
    struct iovec part;           /* the rest of the first that has any bytes left */
    uint64_t later, later_count; /* the end of the program's list */
};

/* False if it has no such list. */
bool cut_call_vector(const struct cut_call *cut, struct cut_vector *left);
