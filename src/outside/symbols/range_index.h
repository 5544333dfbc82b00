/* Finds which of many address ranges holds an address. They may nest or overlap. Starts zeroed. */
#pragma once

#include "outside/support/vector.h"

#include <stdint.h>

struct range {
    uint64_t start, end;
    uint64_t reach; /* the greatest end of this range and all before it */
    uint32_t rank;  /* among ranges with one start, the highest wins */
    uint32_t item;  /* the owner's own number for it */
};

struct range_index {
    VECTOR(struct range) ranges;
};

/* False when out of memory. */
bool range_index_add(struct range_index *index, uint64_t start, uint64_t end, uint32_t rank, size_t item);
/* Sorts by start. Call it after the last range is added, and again after changing an end. */
void range_index_finish(struct range_index *index);
/* Of the ranges that hold `address`, the one that starts last. */
const struct range *range_index_find(const struct range_index *index, uint64_t address);
void range_index_free(struct range_index *index);
