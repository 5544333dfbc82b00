/* The modules of each program image, in the loader's order. Images that load the same modules share their record, so
 * memory follows how many differ, and a forked child simply goes on from its parent's. */
#pragma once

#include "core/layout/override_request.h"
#include "outside/analysis/preload/binary.h"

struct load {
    struct load *previous;
    struct binary *binary;
    uint32_t flags;  /* enum load_flag */
    uint32_t number; /* the agent's name for the image that ends here */
    bool is_followed;
};

/* Starts zeroed. */
struct load_tree {
    VECTOR(struct load *) loads;
    struct table by_identity;
    struct arena arena;
};

/* NULL for 0, or for a number that was never given out. */
struct load *load_tree_find(const struct load_tree *tree, uint32_t number);
/* The image that `last` becomes by loading `binary`. NULL when out of memory. */
struct load *load_tree_add(struct load_tree *tree, struct load *last, struct binary *binary, uint32_t flags);
void load_tree_free(struct load_tree *tree);

/* One image's loads, from the first. Release it with free(scope.items). */
typedef VECTOR(const struct load *) scope_list;

bool scope_of(const struct load *last, scope_list *scope);

/* The module's exported function of that name, or NULL. */
struct definition *load_export(const struct load *load, const struct override *override);

/* The first that exports it in the program's own namespace; or only before the library. NULL if none does. */
const struct load *scope_definer(const scope_list *scope, const struct override *override, bool is_before_library);

/* The first that exports it among the module that a dlopen asked for and all that this needs. `member` is the index of
 * a module that came with it. */
const struct load *scope_group_definer(const scope_list *scope, size_t member, const struct override *override);

/* Whether the next two may change once a module is found to import the function. */
bool scope_needs_imports(const struct load *load, const struct use *use);

/* Whether the use is of some other function that merely has the override's name. */
bool scope_is_namesake(const scope_list *scope, const struct load *load, const struct use *use);

/* Why the use's definition is not to be patched; NULL if it may be. */
const char *scope_why_unforced(const scope_list *scope, const struct load *load, const struct use *use);
