/* Shorthand for hooking libc's own NAME with on_NAME, which goes on through next_NAME. These are entry hooks because
 * libc calls itself directly: thrd_create, timers and posix_spawn pass no import slot. */
#pragma once

#include <grapnel/hook.h>

#define DECLARE_NEXT(name) static __typeof__(name) *next_##name
#define LIBC_HOOK(name) GRAPNEL_HOOK("libc!" #name, on_##name, &next_##name, .flags = GRAPNEL_HOOK_ENTRY)
