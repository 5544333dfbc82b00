/* Intercepts functions of the running process. Link with `pkg-config --libs grapnel`. */
#pragma once

#include <grapnel/error.h>

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Patch the function itself, so that every caller is caught, instead of import slots and the export table. */
#define GRAPNEL_HOOK_ENTRY 1U

/* g++ warns of each field that a designated initialiser leaves out, unless it has a default. */
#if defined(__cplusplus) && __cplusplus >= 201402L
#define GRAPNEL_OPTIONAL = {}
#else
#define GRAPNEL_OPTIONAL
#endif

struct grapnel_hook {
    size_t size;        /* sizeof(struct grapnel_hook) */
    const char *symbol; /* NAME (its default version), NAME@VERSION or MODULE!NAME */
    grapnel_fn replacement;
    grapnel_fn *next;                     /* always holds what the replacement calls to go on; may be NULL */
    const char *callers GRAPNEL_OPTIONAL; /* over module paths: a glob, or "re:" and an expression; NULL for all */
    int priority GRAPNEL_OPTIONAL;        /* higher runs first */
    unsigned flags GRAPNEL_OPTIONAL;
    const char *except_callers GRAPNEL_OPTIONAL; /* the same, for modules to leave out */
    grapnel_fn address GRAPNEL_OPTIONAL;         /* instead of `symbol`, for an entry hook */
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
 * `group` may be NULL for hooks that stay. Other threads may meanwhile call the functions, load and unload
 * libraries, and fork. Not for a signal handler, or a callback of dl_iterate_phdr. */
GRAPNEL_EXPORT enum grapnel_status grapnel_hook_install(const struct grapnel_hook *hooks, size_t count,
                                                        struct grapnel_hook_group **group, struct grapnel_error *error);

/* Takes the hooks off and frees the group. Each `*next` stays callable, as a replacement may still be running. */
GRAPNEL_EXPORT enum grapnel_status grapnel_hook_remove(struct grapnel_hook_group *group, struct grapnel_error *error);

enum grapnel_reach {
    GRAPNEL_REACHED,         /* the module's references to the function lead to the hook */
    GRAPNEL_NO_REFERENCE,    /* it has no reference to the function */
    GRAPNEL_LEFT_OUT,        /* by `callers` or `except_callers` */
    GRAPNEL_BOUND_ELSEWHERE, /* a reference leads to another version or definition, or the program has changed it */
    GRAPNEL_BOUND_LOCALLY,   /* it defines the function, and has no reference: only an entry hook sees its own calls */
};

struct grapnel_module_reach {
    const char *module; /* its path, valid while it is loaded */
    enum grapnel_reach reach;
};

/* Says for each loaded module whether the group's hook number `index` reaches it. Stores up to `capacity` answers,
 * and sets `*count` to how many there are in all. */
GRAPNEL_EXPORT enum grapnel_status grapnel_hook_coverage(const struct grapnel_hook_group *group, size_t index,
                                                         struct grapnel_module_reach *modules, size_t capacity,
                                                         size_t *count, struct grapnel_error *error);

/* A recursion guard, for a replacement whose own work may call the hooked function. Enter gives false if this thread
 * has entered already; call leave only after a true. Both are signal-safe, and never allocate. */
GRAPNEL_EXPORT bool grapnel_hook_enter(void);
GRAPNEL_EXPORT void grapnel_hook_leave(void);

#ifdef __cplusplus
}
#endif
