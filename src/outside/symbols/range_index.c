#include "outside/symbols/range_index.h"

#include "core/base/macros.h"

bool range_index_add(struct range_index *index, uint64_t start, uint64_t end, uint32_t rank, size_t item)
{
    return VECTOR_ADD(&index->ranges, (struct range){.start = start, .end = end, .rank = rank, .item = (uint32_t)item});
}

static int compare_ranges(const void *left, const void *right)
{
    const struct range *a = left;
    const struct range *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(b->item, a->item);
}

void range_index_finish(struct range_index *index)
{
    VECTOR_SORT(&index->ranges, compare_ranges);
    uint64_t reach = 0;
    VECTOR_FOR_EACH (range, &index->ranges)
        range->reach = reach = GREATER(reach, range->end);
}

const struct range *range_index_find(const struct range_index *index, uint64_t address)
{
    const struct range *ranges = index->ranges.items;
    size_t after = 0;
    for (size_t limit = index->ranges.count; after < limit;) {
        size_t middle = after + (limit - after) / 2;
        if (ranges[middle].start <= address)
            after = middle + 1;
        else
            limit = middle;
    }
    for (; after > 0 && ranges[after - 1].reach > address; after--)
        if (ranges[after - 1].end > address)
            return &ranges[after - 1];
    return NULL;
}

void range_index_free(struct range_index *index)
{
    free(index->ranges.items);
    *index = (struct range_index){0};
}
