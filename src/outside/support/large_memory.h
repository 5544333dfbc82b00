/* Memory that is about to be filled. Release it with free. */
#pragma once

#include <stddef.h>

enum {
    HUGE_PAGE_SIZE = 2 << 20
};

/* As malloc, but from that size up it asks for huge pages: faulting small ones in costs about as much as filling them.
 */
void *large_memory_allocate(size_t size);
