/* Records where a thread is being created from. Call after sites_start. Signal-safe and lock-free, but for
 * what managed.h does in a JVM or in CPython. */
#pragma once

#include "inside/record/threads/managed_stack.h"

#include <grapnel/error.h>

/* A call of pthread_create. */
struct creation {
    uintptr_t routine;
    uintptr_t return_address;
};

enum grapnel_status sites_start(struct grapnel_error *error);

/* The site of the call that this thread is in. `outer` is the program's own call of a wrapper, if one was seen, and
 * counts in place of `inner` if it is still on the stack. Fills in `origin`. NULL if there is no room. */
struct site_record *site_of_creation(struct process_row *row, struct creation inner, struct creation outer,
                                     struct managed_origin *origin);
