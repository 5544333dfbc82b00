/* Records where a thread is being created from. Signal-safe and lock-free, after sites_start. */
#pragma once

#include "core/layout/process_row.h"
#include "core/layout/thread_rows.h"

#include <grapnel/error.h>

/* A call of pthread_create. */
struct creation {
    uintptr_t routine;
    uintptr_t return_address;
};

enum grapnel_status sites_start(struct grapnel_error *error);

/* The site of the call that this thread is in. `outer` is the program's own call of a wrapper, if one was seen, and
 * counts in place of `inner` if it is still on the stack. NULL if there is no room. */
struct site_record *site_of_creation(struct process_row *row, struct creation inner, struct creation outer);
