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
/* Of the module that holds `address`. */
bool own_image_at(uintptr_t address, struct image *image);
/* Without dlsym. NULL if the module does not define it. */
grapnel_fn own_module_export(const struct own_module *module, const char *name);

static inline bool own_module_holds(const struct own_module *module, uintptr_t address)
{
    return address - module->start < module->end - module->start;
}

bool own_module_is_executable(const struct own_module *module);
bool own_module_is_vdso(const struct own_module *module);
/* True if the module came with the program, and so cannot be unloaded. False may also mean that it is not known. */
bool own_module_is_permanent(const struct own_module *module);

/* Calls `work` while no module can be added to the loader's list or unmapped. Takes one of the loader's locks. */
void own_modules_hold(void (*work)(void *context), void *context);

/* One of the list, which begins at own_modules_first and goes on by l_next. Hold the list while you walk it. */
struct listed_module {
    const char *path;
    struct image image;
    bool is_vdso; /* the loader binds nothing to it, and the kernel lets nobody change it */
};

const struct link_map *own_modules_first(void);
/* False for a module that another thread's dlopen has not finished relocating. */
bool own_module_listed(const struct link_map *map, struct listed_module *module);

bool own_program_is_static(void);
/* libc's own definition of `name`, whatever has been interposed on it. NULL if there is none. */
grapnel_fn own_libc_function(const char *name);
