/* Fills a caller's error. Uses no stdio, so it works before libc has started. */
#pragma once

#include <grapnel/error.h>

#include <stddef.h>

/* Joins the strings into the message. If they do not fit, the longest loses its middle: that is usually a path, and
 * the cause and the next step matter more. A newline comes before the next step. */
#define FAIL(error, status, ...)                                                                                       \
    ({                                                                                                                 \
        enum grapnel_status failed_with = (status);                                                                    \
        error_fill((error), failed_with, (const char *const[]){__VA_ARGS__, NULL});                                    \
        failed_with;                                                                                                   \
    })

#define FAIL_NO_MEMORY(error) FAIL(error, GRAPNEL_NO_MEMORY, "out of memory")

/* Returns the status of a call that failed. */
#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        enum grapnel_status tried = (call);                                                                            \
        if (tried != GRAPNEL_OK)                                                                                       \
            return tried;                                                                                              \
    } while (0)

void error_fill(struct grapnel_error *error, enum grapnel_status status, const char *const *parts);
