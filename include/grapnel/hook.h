/* Intercepts functions of the running process. Link with `pkg-config --libs grapnel`. */
#pragma once

#include <grapnel/error.h>

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Patch the function itself, so that every caller is caught. It is the one kind of hook, and must be set. */
#define GRAPNEL_HOOK_ENTRY 1U

struct grapnel_hook {
    size_t size;        /* sizeof(struct grapnel_hook) */
    const char *symbol; /* NAME (its default version), NAME@VERSION or MODULE!NAME */
    grapnel_fn replacement;
    grapnel_fn *next;    /* always holds what the replacement calls to go on; may be NULL */
    const char *callers; /* NULL: an entry hook cannot choose its callers */
    int priority;        /* higher runs first */
    unsigned flags;
    const char *except_callers; /* NULL, as `callers` */
    grapnel_fn address;         /* instead of `symbol` */
};

/* Initialises a hook, and does not compile unless `*next_pointer` can hold `function`.
 * Further fields follow as designated initialisers. */
#define GRAPNEL_HOOK(name, function, ...) GRAPNEL_HOOK_FIELDS(name, function, __VA_ARGS__, )
#define GRAPNEL_HOOK_FIELDS(name, function, next_pointer, ...)                                                         \
    {                                                                                                                  \
        .size = sizeof(struct grapnel_hook) + 0 * sizeof(char[GRAPNEL_HOLDS(*(next_pointer), function) ? 1 : -1]),     \
        .symbol = (name), .replacement = (grapnel_fn)(function), .next = (grapnel_fn *)(next_pointer), __VA_ARGS__     \
    }
#ifdef __cplusplus
#define GRAPNEL_HOLDS(pointer, function) (sizeof((pointer) = (function)) != 0)
#else
#define GRAPNEL_HOLDS(pointer, function)                                                                               \
    __builtin_types_compatible_p(__typeof__(pointer), __typeof__(1 ? (function) : 0))
#endif

struct grapnel_hook_group;

/* Installs all `count` hooks, or none. The array is stepped by its first `size`, and need not outlive the call.
 * `group` may be NULL for hooks that stay. Other threads may be calling the functions meanwhile. Not signal-safe. */
GRAPNEL_EXPORT enum grapnel_status grapnel_hook_install(const struct grapnel_hook *hooks, size_t count,
                                                        struct grapnel_hook_group **group, struct grapnel_error *error);

/* Takes the hooks off and frees the group. Each `*next` stays callable, as a replacement may still be running. */
GRAPNEL_EXPORT enum grapnel_status grapnel_hook_remove(struct grapnel_hook_group *group, struct grapnel_error *error);

#ifdef __cplusplus
}
#endif
