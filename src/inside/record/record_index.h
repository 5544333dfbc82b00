/* Finds a record that this process has already written, by a 64-bit hash of what is in it. Only grows.
 * Two threads may both miss and both write the record; the command merges the two. Signal-safe and lock-free. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* Each level is four times the one before, so a program with few records touches few pages. */
enum {
    RECORD_INDEX_FIRST_LEVEL = 256,
    RECORD_INDEX_LEVELS = 5
};

struct record_index {
    struct record_index_entry {
        _Atomic uint64_t hash;
        _Atomic uint32_t offset;
    } entries[RECORD_INDEX_FIRST_LEVEL * ((1 << 2 * RECORD_INDEX_LEVELS) - 1) / 3];
};

/* Where the record's offset is kept. It holds 0 until the caller writes the record and stores the offset there.
 * NULL if the index is full. */
_Atomic uint32_t *record_index_place(struct record_index *index, uint64_t hash);
