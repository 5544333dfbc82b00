/* Finds which of many address ranges holds an address, in logarithmic time however they overlap. Starts zeroed. */
#pragma once

#include "outside/support/vector.h"

#include <stdint.h>

struct range {
    uint64_t start, end;
    uint32_t rank;
    uint32_t item; /* the owner's own number for it */
};

/* The address space is cut into spans wherever the answer changes. */
struct span {
    uint64_t start;
    uint32_t range; /* the winner's place among the ranges, or NO_RANGE */
    uint32_t item;  /* a copy of its item, which saves a cache miss */
};

#define NO_RANGE UINT32_MAX

struct range_index {
    VECTOR(struct span) spans;
    /* For each of some equal steps from `guide_start`, the span there. A search then touches few cache lines. */
    uint32_t *guide;
    uint64_t guide_start;
    uint32_t step_count, step_shift;
    VECTOR(struct range) ranges;
};

/* These three give false when out of memory. */
bool range_index_add(struct range_index *index, uint64_t start, uint64_t end, uint32_t rank, size_t item);
/* By start, and then in the order of adding. */
bool range_index_sort(struct range_index *index);
/* Call it between the last change and the next look-up. It sorts too. */
bool range_index_finish(struct range_index *index);

/* Of the ranges that hold `address`, the winner has the highest rank; then starts last; then was added first. NULL if
 * there is none. */
const struct span *range_index_find(const struct range_index *index, uint64_t address);
/* Starts to fetch what a look-up will read, so that the cache misses of several look-ups pass at once. */
void range_index_prefetch(const struct range_index *index, uint64_t address);
void range_index_free(struct range_index *index);

static inline const struct range *range_of(const struct range_index *index, const struct span *span)
{
    return &index->ranges.items[span->range];
}
