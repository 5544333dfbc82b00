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

/* Why a walk ended. */
enum grapnel_walk_end {
    GRAPNEL_WALK_COMPLETE,       /* at the frame that a thread or a coroutine began with */
    GRAPNEL_WALK_FULL,           /* `capacity` addresses are stored, and there may be more */
    GRAPNEL_WALK_NULL_RETURN,    /* a return address is 0: how some coroutines end, and how a wiped stack looks */
    GRAPNEL_WALK_NO_RULES,       /* in code with no unwind table and no frame pointer */
    GRAPNEL_WALK_BAD_RULES,      /* an unwind table is damaged */
    GRAPNEL_WALK_BAD_STACK,      /* the stack is damaged */
    GRAPNEL_WALK_NEEDS_REGISTER, /* an unwind table uses a register whose value is lost */
};

/* As grapnel_backtrace, from a `ucontext_t`: the third argument of an SA_SIGINFO handler that is still running. The
 * first address is then the interrupted instruction's, not a return address. With a NULL `context` the walk starts
 * at the caller. `end` may be NULL. */
GRAPNEL_EXPORT size_t grapnel_backtrace_from(void **addresses, size_t capacity, const void *context,
                                             enum grapnel_walk_end *end);

/* A static phrase, such as "the stack is damaged". Async-signal-safe. */
GRAPNEL_EXPORT const char *grapnel_walk_end_text(enum grapnel_walk_end end);

#ifdef __cplusplus
}
#endif
