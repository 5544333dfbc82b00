/* Whether a module leads straight to an address in its own code. A search reads all of the module, so for a group of
 * many hooks it is read once, into an index. Call with the engine's lock held. */
#pragma once

#include "core/image/image.h"

/* To one of `size` bytes at `address`, from its own segment. Any bytes that could be such a jump or call count as one.
 */
bool branch_leads_to(const struct image *image, uint64_t address, uint64_t size, bool counts_calls);

/* Whether a word of the module holds it. */
bool pointer_leads_to(const struct image *image, uint64_t address);

/* Before the lock is released, since the module may then be unloaded. */
void lead_index_drop(void);
