/* Keeps the library's ways to an original clear of the patch on it, which would lead back to the library: dlsym, dlvsym
 * and its own imports. Also tells the command of other modules' look-ups. */
#pragma once

#include "core/image/own_module.h"

enum grapnel_status lookups_start(struct grapnel_error *error);

/* After new patches: for a module that imports an original under another name, as `__libc_malloc`. */
void lookups_redirect_imports(const struct link_map *map);

/* Points a new module's imports of the library's symbol at it. */
void lookups_bind_to_library(const struct own_module *module, uint32_t symbol);
