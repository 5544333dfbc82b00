/* Names the system calls in which a thread may wait. */
#pragma once

#include "outside/support/arena.h"

#include <stdbool.h>
#include <stdint.h>

/* By this machine's numbers. Static or in `arena`; NULL for a negative number, which stands for none. */
const char *system_call_name(int64_t number, struct arena *arena);

/* Whether a stop can make it return after a part of its work, which nothing can undo. */
bool system_call_may_fall_short(int64_t number, const uint64_t arguments[static 6]);
