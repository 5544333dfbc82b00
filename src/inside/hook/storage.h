/* Memory for the records that the hook engine keeps for good. It does not come from malloc, which may be hooked, or
 * not have started. */
#pragma once

#include <stddef.h>

/* Zeroed. NULL when out of memory. */
void *storage_allocate(size_t size);

/* For many pages that are about to be written: one call costs less than their faults. Needs no lock. */
void storage_populate(void *memory, size_t size);
