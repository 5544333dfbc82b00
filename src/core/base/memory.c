#include "core/base/memory.h"

static const void *view_own(struct memory *memory, uint64_t address, size_t size)
{
    (void)memory;
    (void)size;
    return (const void *)address;
}

struct memory own_memory = {view_own};

static const void *view_buffer(struct memory *memory, uint64_t address, size_t size)
{
    struct cursor bytes = ((struct buffer_memory *)memory)->bytes;
    cursor_take(&bytes, address - bytes.address);
    return cursor_take(&bytes, size);
}

struct buffer_memory buffer_memory_over(const void *data, size_t size, uint64_t address)
{
    return (struct buffer_memory){{view_buffer}, cursor_over(data, size, address)};
}
