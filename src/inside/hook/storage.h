/* The hook engine's own memory, which does not come from malloc: that may be hooked, or not have started.
 * Call with the engine's lock held. */
#pragma once

#include <stddef.h>

/* Zeroed. NULL when out of memory. */
void *storage_allocate(size_t size);
void storage_free(void *memory, size_t size);
