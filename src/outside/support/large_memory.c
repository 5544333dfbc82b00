#include "outside/support/large_memory.h"

#include <stdlib.h>
#include <sys/mman.h>

void *large_memory_allocate(size_t size)
{
    void *memory = NULL;
    if (size < HUGE_PAGE_SIZE)
        return malloc(size + !size);
    if (posix_memalign(&memory, HUGE_PAGE_SIZE, size) != 0)
        return NULL;
    madvise(memory, size, MADV_HUGEPAGE);
    return memory;
}
