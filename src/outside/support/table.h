/* A hash table from 64-bit keys to pointers. Starts zeroed, and does not own what it points at. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct table {
    struct table_entry {
        uint64_t key;
        void *value; /* NULL if the entry is empty */
    } * entries;
    size_t count, capacity;
};

void *table_find(const struct table *table, uint64_t key);
/* Starts to fetch what table_find will read. */
void table_prefetch(const struct table *table, uint64_t key);
/* `key` must be new. Returns `value`, or NULL when out of memory or when `value` is NULL. */
void *table_add(struct table *table, uint64_t key, void *value);
/* `release`, unless NULL, is called on each value. */
void table_free(struct table *table, void (*release)(void *value));
