/* Stands before malloc, to hear of each failure in the command. libc, libelf and jansson pass some over in silence. */
#include "cli/cli.h"
#include "outside/support/shortage.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A sanitizer's start-up allocates before its checks can run. */
#define ALLOCATOR __attribute__((visibility("default"), no_sanitize("address", "undefined")))

#define NEXT(name)                                                                                                     \
    ({                                                                                                                 \
        static __typeof__(&(name)) _Atomic next;                                                                       \
        if (!next)                                                                                                     \
            next = (__typeof__(&(name)))dlsym(RTLD_NEXT, #name);                                                       \
        atomic_load(&next);                                                                                            \
    })

static void note_failure(void)
{
    shortage_note(ENOMEM);
    if (!shortage_would_crash)
        return;
    shortage_would_crash = false;
    struct grapnel_error error;
    (void)shortage_status(ENOMEM, &error);
    cli_complain(&error);
    exit(EXIT_GRAPNEL_FAILED);
}

static __attribute__((always_inline)) inline void *checked(void *memory, size_t size)
{
    if (!memory && size)
        note_failure();
    return memory;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
ALLOCATOR void *malloc(size_t size)
{
    return checked(NEXT(malloc)(size), size);
}

ALLOCATOR void *calloc(size_t count, size_t size)
{
    return checked(NEXT(calloc)(count, size), size);
}

ALLOCATOR void *realloc(void *old, size_t size)
{
    return checked(NEXT(realloc)(old, size), size);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
