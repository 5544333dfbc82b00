/* What `grapnel why` and `grapnel preload` found, as plain data. Formats read this and nothing else. */
#pragma once

#include "outside/support/arena.h"
#include "outside/support/table.h"
#include "outside/target/proc.h"

enum cause {
    CAUSE_BOUND_LOCALLY,
    CAUSE_PROTECTED,
    CAUSE_NOT_EXPORTED,
    CAUSE_INLINED,
    CAUSE_RENAMED,
    CAUSE_SHADOWED,
    CAUSE_OVERRIDE_HIDDEN,
    CAUSE_OVERRIDE_MANGLED,
    CAUSE_VERSION_MISMATCH,
    CAUSE_DEEPBIND,
    CAUSE_OTHER_NAMESPACE,
    CAUSE_DLSYM_HANDLE,
    CAUSE_UNUSED,
    /* Of the whole library. */
    CAUSE_STATIC_EXECUTABLE,
    CAUSE_WRONG_ARCHITECTURE,
    CAUSE_NOT_FOUND,
    CAUSE_MISSING_DEPENDENCY,
    CAUSE_SECURE_EXECUTION,
    CAUSE_ENVIRONMENT_CLEARED,
};

const char *cause_name(enum cause cause);

struct problem {
    enum cause cause;
    const char *module; /* may be NULL */
    const char *detail, *fix;
};

typedef VECTOR(struct problem) problem_list;
typedef VECTOR(const char *) path_list;

enum effect {
    EFFECT_NONE,
    EFFECT_PARTIAL,
    EFFECT_FULL,
};

struct verdict {
    const char *name;     /* the symbol that it overrides, or was meant to */
    const char *function; /* the same, demangled */
    path_list reached_from;
    problem_list problems;
};

enum effect verdict_effect(const struct verdict *verdict);
const char *effect_name(enum effect effect);
bool verdict_is_unused(const struct verdict *verdict);

struct blind_spot {
    const char *path, *because;
};

struct preload_result {
    char *const *command;
    const char *library; /* as the user named it */
    bool is_forced;
    int pid, wait_status;

    bool is_loaded; /* in any process */
    problem_list problems;
    VECTOR(struct verdict *) verdicts; /* worst first */

    VECTOR(struct blind_spot) unobserved;
    uint64_t lost;                /* requests and processes that found no room, or no answer */
    path_list without_debug_info; /* modules that define an overridden function, and may have inlined it unseen */
    struct proc_list alive;

    struct arena arena;
    struct table said;
    bool is_out_of_memory; /* at any point of making it */
};

/* These note a lack of memory in the result, and go on. */
__attribute__((format(printf, 2, 3))) const char *result_print(struct preload_result *result, const char *format, ...);
/* True the first time that it is asked about this topic in this list. */
bool result_is_news(struct preload_result *result, const void *list, unsigned kind, const char *topic);
/* Each at most once for a module, and a problem once for its cause there. */
void result_add_path(struct preload_result *result, path_list *list, const char *path);
void result_add_problem(struct preload_result *result, problem_list *list, struct problem problem);
void result_add_blind_spot(struct preload_result *result, const char *path, const char *because);

/* Whether the library loaded everywhere, and each override that is used has full effect. */
bool preload_result_passes(const struct preload_result *result);
bool preload_result_is_complete(const struct preload_result *result);
void preload_result_free(struct preload_result *result);
