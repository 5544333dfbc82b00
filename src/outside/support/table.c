#include "outside/support/table.h"

#include "outside/support/large_memory.h"

#include <stdlib.h>
#include <string.h>

#define TWO_TO_64_OVER_GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

/* Fibonacci hashing. Taking the top bits keeps entries in order as the table doubles, so moving them is sequential. */
static uint64_t first_place(const struct table *table, uint64_t key)
{
    return (key ^ key >> 32) * TWO_TO_64_OVER_GOLDEN_RATIO >> (64 - __builtin_ctzll(table->capacity));
}

void table_prefetch(const struct table *table, uint64_t key)
{
    if (table->count)
        __builtin_prefetch(&table->entries[first_place(table, key)]);
}

static struct table_entry *entry_for(const struct table *table, uint64_t key)
{
    for (uint64_t i = first_place(table, key);; i++) {
        struct table_entry *entry = &table->entries[i & (table->capacity - 1)];
        if (!entry->value || entry->key == key)
            return entry;
    }
}

void *table_find(const struct table *table, uint64_t key)
{
    return table->count ? entry_for(table, key)->value : NULL;
}

void *table_add(struct table *table, uint64_t key, void *value)
{
    if (!value)
        return NULL;
    if (table->count >= table->capacity / 2) {
        struct table larger = {.count = table->count, .capacity = table->capacity ? table->capacity * 2 : 16};
        larger.entries = large_memory_allocate(larger.capacity * sizeof *larger.entries);
        if (!larger.entries)
            return NULL;
        memset(larger.entries, 0, larger.capacity * sizeof *larger.entries);
        for (size_t i = 0; i < table->capacity; i++)
            if (table->entries[i].value)
                *entry_for(&larger, table->entries[i].key) = table->entries[i];
        free(table->entries);
        *table = larger;
    }
    *entry_for(table, key) = (struct table_entry){key, value};
    table->count++;
    return value;
}

void table_free(struct table *table, void (*release)(void *value))
{
    for (size_t i = 0; release && i < table->capacity; i++)
        if (table->entries[i].value)
            release(table->entries[i].value);
    free(table->entries);
    *table = (struct table){0};
}
