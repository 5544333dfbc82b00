/* The hook engine's lock. */
#pragma once

#include <stdbool.h>

/* Runs `work` with the engine's lock and the loader's list held. False, and it does not, if this thread is in such work
 * already: the engine has called a hooked function, whose replacement has called back.
 * Inside dlopen, do not yield to forks: the caller may hold a lock that a fork handler wants. */
bool engine_locked(void (*work)(void *context), void *context, bool yields_to_forks);

/* Adds the engine's fork handlers, once. Its constructor does that, unless the module defines the variable. */
void engine_heed_forks(void);
extern __attribute__((weak, visibility("hidden"))) const bool engine_is_told_to_heed_forks;

/* Says that this thread holds none of the program's locks, and that its work calls none of the program's code. It and a
 * fork can then wait for each other for as long as that takes. */
void engine_set_bystander(bool is_one);
