/* A growing array. Starts zeroed; release it with free(vector.items). */
#pragma once

#include <stdbool.h>
#include <stdlib.h>

#define VECTOR(type)                                                                                                   \
    struct {                                                                                                           \
        __typeof__(type) *items;                                                                                       \
        size_t count, capacity;                                                                                        \
    }

/* False when out of memory. */
#define VECTOR_ADD(vector, ...)                                                                                        \
    (((vector)->items && (vector)->count < (vector)->capacity) ||                                                      \
             vector_reserve(&(vector)->items, &(vector)->capacity, (vector)->count,                                    \
                            sizeof(__typeof__(*(vector)->items)))                                                      \
         ? ((vector)->items[(vector)->count++] = __VA_ARGS__, true)                                                    \
         : false)

#define VECTOR_FOR_EACH(item, vector)                                                                                  \
    for (__typeof__(*(vector)->items) *(item) = (vector)->items; (item) && (item) < (vector)->items + (vector)->count; \
         (item)++)

#define VECTOR_SORT(vector, compare)                                                                                   \
    ((vector)->count ? qsort((vector)->items, (vector)->count, sizeof(__typeof__(*(vector)->items)), compare) : (void)0)

/* Makes room for one more item after `count`. `items` points at the array's pointer. */
bool vector_reserve(void *items, size_t *capacity, size_t count, size_t item_size);

/* How many of `count` sorted items have a `key` of at most `value`. It has no branch to mispredict. */
#define COUNT_UP_TO(items, count, key, value)                                                                          \
    ({                                                                                                                 \
        size_t first = 0;                                                                                              \
        for (size_t width = (count); width > 1; width -= width / 2)                                                    \
            first += (items)[first + width / 2].key <= (value) ? width / 2 : 0;                                        \
        first + ((count) && (items)[first].key <= (value));                                                            \
    })
