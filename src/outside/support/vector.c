#include "outside/support/vector.h"

#include "outside/support/shortage.h"

#include <string.h>

bool vector_reserve(void *items, size_t *capacity, size_t count, size_t item_size)
{
    if (count < *capacity)
        return true;
    void *array;
    memcpy(&array, items, sizeof array);
    size_t larger = *capacity ? *capacity * 2 : 4;
    array = reallocarray(array, larger, item_size);
    if (!array) {
        shortage_note(ENOMEM);
        return false;
    }
    memcpy(items, &array, sizeof array);
    *capacity = larger;
    return true;
}
