/* The functions that the user's library overrides, or was meant to. */
#pragma once

#include "core/base/hash.h"
#include "outside/analysis/linked_file.h"
#include "outside/analysis/preload/result.h"

struct override_version {
    struct override_version *next;
    const char *version; /* NULL if it has none, and so serves any */
    uint32_t symbol;     /* its index among the dynamic symbols */
};

struct override {
    const char *name, *function;       /* as in the file, and demangled without parameters */
    struct override_version *versions; /* NULL if the library does not export it */
    uint64_t offset;
    bool is_called_by_library; /* so it may be only a helper */
    struct override *next_of_function;

    bool is_known;         /* some module imports or defines that name */
    const char *lookalike; /* a name that one has, and that demangles to the same */
    struct verdict *verdict;
};

/* Starts zeroed. */
struct library {
    struct build_id build_id;
    bool calls_originals; /* it imports dlsym or dlvsym */
    VECTOR(struct override *) overrides;
    struct table by_name, by_function, by_symbol;
    struct table beginnings; /* a set, which spares most names their demangling */
    struct arena arena;
};

enum grapnel_status library_read(struct library *library, const struct linked_file *linked,
                                 struct grapnel_error *error);
/* Then sets `calls_originals`, and each `is_called_by_library`. False when out of memory. */
bool library_note_own_calls(struct library *library, const struct linked_file *linked);
void library_free(struct library *library);

static inline struct override *library_find(const struct library *library, const char *name)
{
    return table_find(&library->by_name, hash_string(name, 0));
}

static inline bool library_exports(const struct library *library, const char *name)
{
    const struct override *override = library_find(library, name);
    return override && override->versions;
}

/* The first of the exported overrides that demangle as `name` does; or NULL. `scratch` is left as it was. */
struct override *library_find_alike(const struct library *library, struct arena *scratch, const char *name);

/* The symbol that the loader would take for a reference to that version, which may be NULL; or 0. */
uint32_t override_serving(const struct override *override, const char *version);
