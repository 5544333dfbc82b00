/* The hook engine's lock. */
#pragma once

#include <stdbool.h>

/* Runs `work` with the engine's lock and the loader's list held. False, and it does not, if this thread is in such work
 * already: the engine has called a hooked function, whose replacement has called back.
 * Inside dlopen, do not yield to forks: the caller may hold a lock that a fork handler wants. */
bool engine_locked(void (*work)(void *context), void *context, bool yields_to_forks);
