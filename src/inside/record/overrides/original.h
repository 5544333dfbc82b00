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
    bool spares_libc;
    struct grapnel_hook_group *group;
    _Atomic uintptr_t next;   /* runs it as if it were not patched */
    uintptr_t framed_next;    /* for libc's: what the library gets in place of `next` */
    struct relay gate, frame; /* for libc's */
    _Atomic uintptr_t bypassers[BYPASSERS_TOLD];
};

/* Sends the function's callers to the override; or for libc's, to its gate. */
enum grapnel_status original_patch(const struct own_module *module, struct override_patch patch, bool is_idle,
                                   struct grapnel_error *error);

/* Forgets those whose modules have been unloaded. */
void originals_prune(void);

/* NULL unless that is the address of a patched function, or of its resolver. */
const struct original *original_at(uintptr_t address);
/* The first one patched for the library's symbol, or NULL. */
const struct original *original_of(uint32_t symbol);

/* What the library must call to get the function, and not itself again. */
static inline uintptr_t original_for_library(const struct original *original)
{
    return original->framed_next ? original->framed_next : original->next;
}
