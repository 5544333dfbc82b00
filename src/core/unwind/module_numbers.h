/* Numbers this process's modules, so that what is cached about one is not used for another: dlclose and dlopen can put
 * different code at the same address, with the same size and link map. Lock-free and signal-safe. */
#pragma once

#include "core/image/own_module.h"

#include <stdatomic.h>

enum {
    MODULE_PERMANENT = 0,
    /* A flag. The module has no build id, so its number stands only for where its segments lie. */
    MODULE_ANONYMOUS = 1 << 15,
    MODULE_UNNUMBERED = UINT16_MAX,
};

uint16_t module_number(const struct own_module *loaded, const struct image *image);

/* Whether the module at `address` is the one that got `number`, which is not MODULE_PERMANENT. */
bool module_is_still_at(uint16_t number, uintptr_t address);

/* An index from 1 up into a table that only grows, or 0 when there is none left. */
static inline uint32_t take_index(_Atomic uint32_t *count, uint32_t capacity)
{
    if (atomic_load_explicit(count, memory_order_relaxed) >= capacity)
        return 0;
    uint32_t index = atomic_fetch_add(count, 1) + 1;
    return index < capacity ? index : 0;
}
