#include "inside/record/calls/module_ranges.h"

#include "core/base/system.h"

bool module_ranges_add(struct module_ranges *ranges, uintptr_t start, size_t size, uintptr_t in_module)
{
    size_t i = 0;
    while (i < ranges->limit && ranges->ranges[i].size)
        i++;
    if (i == MODULE_RANGE_COUNT)
        return false;
    ranges->ranges[i].start = start;
    ranges->ranges[i].in_module = in_module;
    ranges->ranges[i].size = size;
    ranges->limit += i == ranges->limit;
    return true;
}

const struct module_range *module_ranges_find(const struct module_ranges *ranges, uintptr_t address)
{
    for (size_t i = 0; i < ranges->limit; i++) {
        size_t size = ranges->ranges[i].size;
        if (address - ranges->ranges[i].start < size)
            return &ranges->ranges[i];
    }
    return NULL;
}

static bool is_among(const struct link_map *first, const struct link_map *map)
{
    while (first && first != map)
        first = first->l_next;
    return first;
}

void module_ranges_prune(struct module_ranges *ranges, const struct link_map *first_new, bool unmaps)
{
    for (struct module_range *range = ranges->ranges; range < ranges->ranges + ranges->limit; range++) {
        struct own_module module;
        if (!range->size || (own_module_find(range->in_module, &module) && !is_among(first_new, module.map)))
            continue;
        size_t size = atomic_exchange(&range->size, 0);
        if (unmaps)
            system_free((void *)range->start, size);
    }
}
