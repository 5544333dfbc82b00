/* The most threads that ran at once, from their lifetimes in any order. Starts zeroed. */
#pragma once

#include "outside/support/vector.h"

#include <stdint.h>

/* A run of births and finishes: how far the count rose in it at most, and where it ended. */
struct timeline_step {
    uint64_t time;
    int64_t rise, change;
};

struct timeline {
    VECTOR(struct timeline_step) steps;
};

/* `finished` is 0 for a thread that still runs. False when out of memory. */
bool timeline_add(struct timeline *timeline, uint64_t born, uint64_t finished);

/* Keeps memory from following the run's length. From now on, times before `horizon` can only be among the sorted
 * `pending`, so the steps between those merge. */
void timeline_compact(struct timeline *timeline, const uint64_t *pending, size_t pending_count, uint64_t horizon);

uint64_t timeline_peak(struct timeline *timeline);
