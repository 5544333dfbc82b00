/* Runs an errand on a thread that is made for it. A thread of the program's may hold a lock that we cannot see, and
 * so must not wait for the loader: whoever has the loader's lock may be waiting for that one. */
#pragma once

#include "outside/control/attach/borrower.h"

/* As borrower_send. A thread of the program's goes after all if it is the only one, or no other can be made and kept.
 */
enum grapnel_status helper_send(struct borrower *borrower, const struct errand_request *request, uint64_t receipt,
                                struct grapnel_error *error);
/* As borrower_collect, and waits until the helper has gone. */
enum grapnel_status helper_collect(struct borrower *borrower, uint64_t receipt, uint64_t *result,
                                   struct grapnel_error *error);
/* The two in turn. */
enum grapnel_status helper_run(struct borrower *borrower, const struct errand_request *request, uint64_t *result,
                               struct grapnel_error *error);
