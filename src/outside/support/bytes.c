#include "outside/support/bytes.h"

#include "core/base/macros.h"

#include <stdlib.h>
#include <string.h>

bool bytes_reserve(struct bytes *bytes, size_t more)
{
    if (bytes->failed || (bytes->data && more <= bytes->capacity - bytes->size))
        return !bytes->failed;
    size_t capacity = GREATER(2 * bytes->capacity, bytes->size + more + 64);
    uint8_t *data = realloc(bytes->data, capacity);
    if (data)
        *bytes = (struct bytes){data, bytes->size, capacity, false};
    bytes->failed = !data;
    return data;
}

void bytes_add(struct bytes *bytes, const void *data, size_t size)
{
    if (!size || !bytes_reserve(bytes, size))
        return;
    memcpy(bytes->data + bytes->size, data, size);
    bytes->size += size;
}

void bytes_add_number(struct bytes *bytes, uint64_t number)
{
    if (bytes_reserve(bytes, MAX_NUMBER_SIZE))
        bytes->size = (size_t)(number_encode(bytes->data + bytes->size, number) - bytes->data);
}

void bytes_add_string(struct bytes *bytes, const char *string)
{
    bytes_add(bytes, string, strlen(string) + 1);
}

void bytes_free(struct bytes *bytes)
{
    free(bytes->data);
    *bytes = (struct bytes){0};
}
