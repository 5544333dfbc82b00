/* The modules loaded in this process. Lock-free and signal-safe unless it says otherwise. */
#pragma once

#include "core/image/image.h"

#include <grapnel/error.h>

#include <link.h>

struct own_module {
    uintptr_t start, end;
    struct link_map *map;
};

bool own_module_find(uintptr_t address, struct own_module *module);
bool own_module_image(const struct own_module *module, struct image *image);

bool own_module_is_executable(const struct own_module *module);
/* True if the module came with the program, and so cannot be unloaded. False may also mean that it is not known. */
bool own_module_is_permanent(const struct own_module *module);

/* Calls `visit` for each module in load order until it returns true, and returns whether it did.
 * Takes the loader's lock. */
bool own_modules_search(bool (*visit)(const char *path, const struct image *image, void *context), void *context);

/* libc's own definition of `name`, whatever has been interposed on it. NULL if there is none. */
grapnel_fn own_libc_function(const char *name);
