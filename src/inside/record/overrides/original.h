/* The functions that the library overrides and whose entries have been patched. They change only at the start and
 * inside dlopen, and so one thread at a time; any thread may look them up. */
#pragma once

#include "core/arch/relay.h"
#include "core/image/own_module.h"
#include "core/layout/override_request.h"

#include <grapnel/hook.h>

enum {
    BYPASSERS_TOLD = 16
};

struct original {
    struct original *older;
    _Atomic uintptr_t address; /* of its code; 0 while the record is unused */
    uintptr_t symbol_address;  /* for an IFUNC, of the resolver */
    uint32_t symbol;           /* the override's index in the library */
    uintptr_t override, override_size;
    const struct link_map *module;
    bool spares_libc, is_of_plugin;
    struct grapnel_hook_group *group;
    _Atomic uintptr_t next;   /* runs it as if it were not patched */
    uintptr_t framed_next;    /* for libc's: what the library gets in place of `next` */
    struct relay gate, frame; /* for libc's, and the first for a plugin's */
    uintptr_t gate_entry;
    _Atomic uintptr_t bypassers[BYPASSERS_TOLD];
};

#define ORIGINAL_OF(relay, member) ((struct original *)((char *)(relay)-offsetof(struct original, member)))

/* Sends the function's callers to the override, or to its gate. A plugin is a module that dlopen is loading. */
enum grapnel_status original_patch(const struct own_module *module, struct override_patch patch, bool is_plugin,
                                   struct grapnel_error *error);

/* Forgets those whose modules have been unloaded. */
void originals_prune(void);

/* NULL unless that is the address of a patched function, or of its resolver. */
const struct original *original_at(uintptr_t address);
/* The first one patched for the library's symbol, or NULL. */
const struct original *original_of(uint32_t symbol);

/* The module's, for that symbol or, with 0, for any; or NULL. */
const struct original *original_in(const struct link_map *module, uint32_t symbol);

/* What the library must call to get the function, and not itself again. */
static inline uintptr_t original_for_library(const struct original *original)
{
    return original->framed_next ? original->framed_next : original->next;
}
