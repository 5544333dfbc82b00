/* Stops threads, each just long enough to copy its registers and the inner part of its stack. No signal is sent, so
 * whatever becomes of us, the kernel lets them go. */
#pragma once

#include "outside/target/process/tracee.h"
#include "outside/target/target.h"
#include "outside/target/user/mappings.h"

struct capture {
    int tid;
    int failure; /* 0; or ESRCH if it has gone, EPERM if it may not be traced, ETIMEDOUT if it did not stop */
    struct tracee_registers registers;
    struct stopped_call call;
    struct cursor stack;       /* to be freed */
    uint64_t seen_pc, seen_sp; /* where it waited once it was seized, if the stop will not tell */
};

struct capture_request {
    struct capture *captures; /* with only `tid` set */
    size_t count;
    const struct mapping_list *mappings;
    bool are_our_tracees; /* the calling thread's: they have been asked to stop, and are left stopped */
    struct stop_hook hook;
};

void capture_threads(const struct capture_request *request);
