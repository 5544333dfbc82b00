#include "inside/hook/storage.h"

#include "core/base/macros.h"
#include "core/base/system.h"

enum {
    BLOCK_SIZE = 64 << 10
};

void *storage_allocate(size_t size)
{
    static char *block;
    static size_t left;
    size = ROUND_UP(size, sizeof(void *));
    if (left < size) {
        size_t capacity = GREATER(size, (size_t)BLOCK_SIZE);
        block = system_allocate(capacity);
        left = block ? capacity : 0;
        if (!block)
            return NULL;
    }
    left -= size;
    return block + left;
}
