#include "inside/hook/storage.h"

#include "core/base/macros.h"
#include "core/base/system.h"

#include <sys/auxv.h>

enum {
    BLOCK_SIZE = 64 << 10,
    POPULATE_WRITE = 23 /* MADV_POPULATE_WRITE; before Linux 5.14 the faults do the same */
};

void storage_populate(void *memory, size_t size)
{
    size_t into_page = (uintptr_t)memory % getauxval(AT_PAGESZ);
    if (size > (size_t)2 * SMALL_PAGE)
        SYSCALL(madvise, (char *)memory - into_page, size + into_page, POPULATE_WRITE);
}

void *storage_allocate(size_t size)
{
    static char *block;
    static size_t left;
    size = ROUND_UP(size, sizeof(void *));
    if (left < size) {
        size_t capacity = GREATER(size, (size_t)BLOCK_SIZE);
        bool is_busy = block != NULL;
        block = system_allocate(capacity);
        if (block && is_busy)
            storage_populate(block, capacity);
        left = block ? capacity : 0;
        if (!block)
            return NULL;
    }
    left -= size;
    return block + left;
}
