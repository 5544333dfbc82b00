/* Captures the calling thread's stack. Link with `pkg-config --libs grapnel`. */
#pragma once

#include <grapnel/error.h>

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* As backtrace(3): stores up to `capacity` return addresses, innermost first, and returns how many.
 * Async-signal-safe from the first call. It leaves errno alone, and a damaged stack ends the walk. */
GRAPNEL_EXPORT size_t grapnel_backtrace(void **addresses, size_t capacity);

#ifdef __cplusplus
}
#endif
