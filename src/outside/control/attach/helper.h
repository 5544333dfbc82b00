/* Runs an errand on a thread that is made for it. A thread of the program's may hold a lock that we cannot see, and
 * so must not wait for the loader or for a fork: whoever is in those may be waiting for that lock. */
#pragma once

#include "outside/control/attach/borrower.h"

/* As borrower_send. The only thread of a process goes itself. */
enum grapnel_status helper_send(struct borrower *borrower, const struct errand_request *request, uint64_t receipt,
                                struct grapnel_error *error);
/* As borrower_collect, and waits until the helper has gone. */
enum grapnel_status helper_collect(struct borrower *borrower, uint64_t receipt, uint64_t *result,
                                   struct grapnel_error *error);
/* The two in turn. */
enum grapnel_status helper_run(struct borrower *borrower, const struct errand_request *request, uint64_t *result,
                               struct grapnel_error *error);
