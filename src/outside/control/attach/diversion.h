/* One attempt to send one thread on an errand: all that happens while that thread is stopped. */
#pragma once

#include "outside/control/attach/borrower.h"

struct diversion {
    struct borrower *borrower;
    const struct errand_request *request;
    uint64_t receipt;

    bool is_sent;
    const char *obstacle; /* where the last thread that could not be sent was */
    bool was_running;     /* that thread was in no system call */
};

/* Fails only if another attempt would be no use. */
enum grapnel_status diversion_try(struct diversion *diversion, int tid, struct grapnel_error *error);
