/* The preloaded library of `grapnel why` and `grapnel preload`, and the requests about it. */
#pragma once

#include "core/image/dynamic.h"
#include "core/image/own_module.h"
#include "core/layout/override_request.h"

struct preloaded {
    struct own_module module; /* its map is NULL if the loader did not load it */
    struct image image;
    struct dynamic dynamic;
    struct image libc, loader, agent;
    _Atomic uint32_t told_image;
};

/* Set once, at the start. */
extern struct preloaded preloaded;

void preloaded_find(void);

static inline bool preloaded_holds(uintptr_t address)
{
    return image_segment_at(&preloaded.image, address);
}

/* A request about `module`, as from ask_begin. Signal-safe. */
struct override_request *override_request_begin(enum override_request_kind kind, const struct own_module *module);

/* Tells of what the code at `address` did with the library's `symbol`. True if the command wants it forced.
 * Signal-safe. */
bool override_tell(enum override_request_kind kind, uintptr_t address, uint64_t libc_offset, uint32_t symbol);

/* The address of one of the library's functions. */
uintptr_t preloaded_code_of(const struct dynamic_symbol *symbol);
