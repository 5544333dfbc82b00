#include "outside/support/large_memory.h"

#include "outside/support/shortage.h"

#include <stdlib.h>
#include <sys/mman.h>

void *large_memory_allocate(size_t size)
{
    void *memory = NULL;
    if (size < HUGE_PAGE_SIZE)
        memory = malloc(size + !size);
    else if (posix_memalign(&memory, HUGE_PAGE_SIZE, size) == 0)
        madvise(memory, size, MADV_HUGEPAGE);
    if (!memory)
        shortage_note(ENOMEM);
    return memory;
}
