/* Finds the function that a hook names. */
#pragma once

#include "core/arch/patch.h"

#include <grapnel/error.h>

struct hook_target {
    uintptr_t address;
    size_t size; /* 0 if the symbol does not say */
};

/* `symbol` is NAME, NAME@VERSION, or either after MODULE!. Without a module, the first definition in load order.
 * Takes the loader's lock. */
enum grapnel_status hook_target_find(const char *symbol, struct hook_target *target, struct grapnel_error *error);

/* Its code and its neighbour's, and the rights of their pages. NULL on success; otherwise why not. */
const char *hook_target_describe(struct hook_target target, struct patch_function *function, int *protection);
