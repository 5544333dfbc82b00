/* Makes the patches that the command has planned for a module, many at a time. Only at the start and inside dlopen,
 * when no thread can be in the module, and one thread at a time. */
#pragma once

#include "core/image/own_module.h"
#include "core/layout/trace_request.h"
#include "inside/record/calls/module_ranges.h"

/* Each is a row of call stubs. */
extern struct module_ranges patcher_stubs;

struct patcher {
    const struct image *image;
    uint8_t *stubs;
    size_t size, used;
    uint64_t open_segments; /* a bit for each that is writable */
};

/* If it finds no room, every patch is refused. */
void patcher_begin(struct patcher *patcher, const struct image *image, size_t patch_count);
bool patcher_apply(struct patcher *patcher, const struct trace_patch *patch);
/* Until this, nothing that has been patched may run. */
void patcher_finish(struct patcher *patcher);

/* Frees the stubs of modules that have been unloaded, now that these have been loaded. */
void patcher_prune(const struct link_map *first_new);
