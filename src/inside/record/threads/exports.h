/* Looks into a loaded module without dlsym. Signal-safe. */
#pragma once

#include "core/image/dynamic.h"
#include "core/image/own_module.h"

static inline bool module_holds(const struct own_module *module, uintptr_t address)
{
    return address - module->start < module->end - module->start;
}

/* NULL if the module does not define it. */
static inline grapnel_fn module_export(const struct own_module *module, const char *name)
{
    struct image image;
    struct dynamic dynamic;
    struct dynamic_symbol symbol;
    if (!own_module_image(module, &image) || !dynamic_open(&image, &dynamic) ||
        !dynamic_find_export(&dynamic, name, dynamic_hash(name), NULL, &symbol))
        return NULL;
    return (grapnel_fn)(image.bias + symbol.entry.st_value);
}
