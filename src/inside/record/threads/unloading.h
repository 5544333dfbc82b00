/* Flags the threads that still run when the library of their start routine is unloaded. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Replaces libc's dlclose. */
int on_dlclose(void *library);
extern int (*next_dlclose)(void *library);

/* Whether that is on_dlclose's own frame, as seen from a destructor that starts a thread. Signal-safe. */
bool is_unloading_frame(uintptr_t return_address);
