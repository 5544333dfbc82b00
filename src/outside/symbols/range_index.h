/* Finds which of many address ranges holds an address, in logarithmic time however they overlap. Starts zeroed. */
#pragma once

#include "outside/support/vector.h"

#include <stdint.h>

struct range {
    uint64_t start, end;
    uint32_t rank;
    uint32_t item; /* the owner's own number for it */
};

struct span {
    uint64_t start;
    const struct range *winner;
};

struct range_index {
    VECTOR(struct range) ranges;
    /* The address space, cut wherever the answer changes. */
    VECTOR(struct span) spans;
};

/* These three give false when out of memory. */
bool range_index_add(struct range_index *index, uint64_t start, uint64_t end, uint32_t rank, size_t item);
/* By start, and then in the order of adding. */
bool range_index_sort(struct range_index *index);
/* Call it between the last change and the next look-up. It sorts too. */
bool range_index_finish(struct range_index *index);

/* Of the ranges that hold `address`, the one of highest rank; then the one that starts last; then the first added. */
const struct range *range_index_find(const struct range_index *index, uint64_t address);
void range_index_free(struct range_index *index);

/* How many of `count` sorted items have a `key` of at most `value`. It has no branch to mispredict. */
#define COUNT_UP_TO(items, count, key, value)                                                                          \
    ({                                                                                                                 \
        size_t first = 0;                                                                                              \
        for (size_t width = (count); width > 1; width -= width / 2)                                                    \
            first += (items)[first + width / 2].key <= (value) ? width / 2 : 0;                                        \
        first + ((count) && (items)[first].key <= (value));                                                            \
    })
