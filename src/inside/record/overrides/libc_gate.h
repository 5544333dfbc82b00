/* What stands at the entry of a function of libc's that the library overrides.
 *
 * A preload library is written for a libc whose calls to itself cannot be intercepted: its `write` logs with fprintf,
 * and its `sleep` scales the time that libc then passes to nanosleep. So what libc does for the library goes on to the
 * original. Any other call has bypassed the library: the command is told, and `preload` sends it there. */
#pragma once

#include "inside/record/overrides/original.h"

/* Sets the original's `gate_entry` and `framed_next`. Call with the engine's lock held. */
enum grapnel_status libc_gate_make(struct original *original, struct grapnel_error *error);
