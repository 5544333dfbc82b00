/* Shorthand for hooking libc's own NAME with on_NAME, which goes on through next_NAME. These are entry hooks because
 * libc calls itself directly: thrd_create, timers and posix_spawn pass no import slot. */
#pragma once

#include "inside/hook/link.h"

#include <limits.h>

#define DECLARE_NEXT(name) static __typeof__(name) *next_##name
#define LIBC_HOOK(name) RECORDING_HOOK("libc!" #name, on_##name, &next_##name)

#define RECORDING_FLAGS (GRAPNEL_HOOK_ENTRY | HOOK_OF_COMPILED_CODE | HOOK_OF_PLAIN_CALLS)

/* Below any hook of the program's, so that it records what really happens. */
#define RECORDING_HOOK(symbol, replacement, next)                                                                      \
    GRAPNEL_HOOK(symbol, replacement, next, .priority = INT_MIN, .flags = RECORDING_FLAGS)
