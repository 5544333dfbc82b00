#include "outside/support/table.h"

#include "core/base/hash.h"

#include <stdlib.h>

static struct table_entry *entry_for(const struct table *table, uint64_t key)
{
    for (uint64_t i = hash_bytes(&key, sizeof key, 0);; i++) {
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
        larger.entries = calloc(larger.capacity, sizeof *larger.entries);
        if (!larger.entries)
            return NULL;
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
