/* Brings export tables and import slots into line with the chains of import hooks. */
#pragma once

#include "core/image/dynamic.h"
#include "core/image/own_module.h"
#include "inside/hook/link.h"

/* The exports of the group's functions: for later loads, lazy binding and dlsym. Do these before the slots. */
enum grapnel_status bindings_update_exports(const struct grapnel_hook_group *group, struct grapnel_error *error);

/* The slots of `first` and of every module after it, in one pass for all hooks. Sets `*has_skipped` if a module was
 * still being loaded. */
enum grapnel_status bindings_update_slots(const struct link_map *first, bool *has_skipped, struct grapnel_error *error);

enum grapnel_reach bindings_reach(const struct hook_link *link, const struct listed_module *module);

/* Stores into one slot, outside any chain. */
void bindings_store(const struct image *image, const struct dynamic_import *import, uintptr_t value);
