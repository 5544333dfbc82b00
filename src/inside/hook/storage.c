#include "inside/hook/storage.h"

#include "core/base/system.h"

#include <string.h>

/* Small pieces share blocks and are reused by size. Larger ones are mappings of their own. */
enum {
    GRAIN = 64,
    SIZE_CLASSES = 32,
    BLOCK_SIZE = 64 << 10
};

static void *free_lists[SIZE_CLASSES];
static char *block;
static size_t block_left;

void *storage_allocate(size_t size)
{
    size_t grains = (size + GRAIN - 1) / GRAIN;
    if (grains >= SIZE_CLASSES)
        return system_allocate(size);
    void *piece = free_lists[grains];
    if (piece) {
        free_lists[grains] = *(void **)piece;
        return memset(piece, 0, size);
    }
    if (block_left < grains * GRAIN) {
        block = system_allocate(BLOCK_SIZE);
        block_left = block ? BLOCK_SIZE : 0;
        if (!block)
            return NULL;
    }
    block_left -= grains * GRAIN;
    return block + block_left;
}

void storage_free(void *memory, size_t size)
{
    size_t grains = (size + GRAIN - 1) / GRAIN;
    if (grains >= SIZE_CLASSES) {
        system_free(memory, size);
        return;
    }
    *(void **)memory = free_lists[grains];
    free_lists[grains] = memory;
}
