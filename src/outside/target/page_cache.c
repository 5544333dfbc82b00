#include "outside/target/page_cache.h"

#include "core/base/macros.h"
#include "outside/target/target.h"

enum {
    PAGE = 4096,
    MAX_VIEW = 256 << 20 /* sizes come from the target */
};

struct cached_page {
    size_t size; /* of what could be read */
    uint8_t *bytes;
};

static const struct cached_page *page_at(struct target *target, uint64_t start)
{
    struct cached_page *page = table_find(&target->pages, start);
    if (page)
        return page;
    uint8_t bytes[PAGE];
    size_t size = target_read(target, start, bytes, PAGE);
    page = arena_allocate(&target->moment, sizeof *page + size);
    if (page)
        *page = (struct cached_page){size, memcpy(page + 1, bytes, size)};
    return table_add(&target->pages, start, page);
}

static const void *view_across_pages(struct target *target, uint64_t address, size_t size)
{
    uint64_t last = address + size - 1;
    const struct cached_page *page = page_at(target, ROUND_DOWN(last, PAGE));
    if (!page || page->size <= last % PAGE)
        return NULL;
    uint8_t *copy = arena_allocate(&target->moment, size);
    if (copy && size > PAGE)
        return target_read(target, address, copy, size) == size ? copy : NULL;
    size_t first = PAGE - address % PAGE;
    if (!copy || !memory_read(&target->memory, address, copy, first))
        return NULL;
    memcpy(copy + first, page->bytes, size - first);
    return copy;
}

const void *page_cache_view(struct memory *memory, uint64_t address, size_t size)
{
    struct target *target = (struct target *)((char *)memory - offsetof(struct target, memory));
    if (size > MAX_VIEW || address + size < address)
        return NULL;
    size_t offset = address % PAGE;
    if (offset + size > PAGE)
        return view_across_pages(target, address, size);
    const struct cached_page *page = page_at(target, address - offset);
    return page && offset + size <= page->size ? page->bytes + offset : NULL;
}
