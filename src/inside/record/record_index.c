#include "inside/record/record_index.h"

enum {
    PROBES_PER_LEVEL = 16
};

_Atomic uint32_t *record_index_place(struct record_index *index, uint64_t hash)
{
    hash += hash == 0;
    struct record_index_entry *level = index->entries;
    for (size_t depth = 0, size = RECORD_INDEX_FIRST_LEVEL; depth < RECORD_INDEX_LEVELS; depth++, size *= 4) {
        for (size_t probe = 0; probe < PROBES_PER_LEVEL; probe++) {
            struct record_index_entry *entry = &level[(hash + probe) % size];
            uint64_t found = entry->hash;
            if (found == 0 && atomic_compare_exchange_strong(&entry->hash, &found, hash))
                found = hash;
            if (found == hash)
                return &entry->offset;
        }
        level += size;
    }
    return NULL;
}
