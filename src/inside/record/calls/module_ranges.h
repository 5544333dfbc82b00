/* Ranges of addresses that last as long as a module does. One thread at a time changes them; any may search, also in a
 * signal handler. */
#pragma once

#include "core/image/own_module.h"

enum {
    MODULE_RANGE_COUNT = 1024
};

struct module_ranges {
    _Atomic size_t limit; /* none from here on has been used */
    struct module_range {
        uintptr_t start;
        _Atomic size_t size; /* 0 if it is free */
        uintptr_t in_module;
    } ranges[MODULE_RANGE_COUNT];
};

/* False if there is no room. */
bool module_ranges_add(struct module_ranges *ranges, uintptr_t start, size_t size, uintptr_t in_module);
const struct module_range *module_ranges_find(const struct module_ranges *ranges, uintptr_t address);

/* Drops those of modules that have been unloaded, now that `first_new` and the rest have been loaded. */
void module_ranges_prune(struct module_ranges *ranges, const struct link_map *first_new, bool unmaps);
