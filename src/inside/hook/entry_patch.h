/* One function's entry patch. It is kept for good once made, so that putting it back costs no memory.
 * Call with the engine's lock held. */
#pragma once

#include "inside/hook/function_code.h"
#include "inside/hook/stub_pool.h"

#include <grapnel/error.h>

struct hook_link;

struct entry_patch {
    struct hook_link *chain; /* the hooks on it, in the order that they run */
    _Atomic uintptr_t *slot; /* where a call of the function goes while the patch is applied */
    uintptr_t original;

    struct entry_patch *next_in_bucket;
    uintptr_t function;
    uint64_t stamp; /* of the build that it was made for */
    struct patch_write hop, entry;
    uint8_t unpatched[32]; /* the bytes at the entry, which the stub was made from */
    uint8_t unpatched_size;
    int protection;
    bool needs_solitude, applied;
};

/* The patch that is applied to the function at `address`, or NULL. */
struct entry_patch *entry_patch_find(uintptr_t address);

/* Gets a patch ready, without touching the function. `name` is for messages. */
enum grapnel_status entry_patch_prepare(struct hook_target target, const char *name, struct entry_patch **patch,
                                        struct grapnel_error *error);
enum grapnel_status entry_patch_apply(struct entry_patch *patch, struct grapnel_error *error);
/* If the bytes cannot be restored the patch stays, which is harmless while its slot leads to the original. */
void entry_patch_revert(struct entry_patch *patch);
