/* Builds binary data out of LEB128 numbers, which protobuf calls varints. Starts zeroed; release with free(data).
 * A lack of memory sets `failed`, which stays set, so a writer checks once at the end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bytes {
    uint8_t *data;
    size_t size, capacity;
    bool failed;
};

enum {
    MAX_NUMBER_SIZE = 10
};

/* Room for `more`. False if there is none. */
bool bytes_reserve(struct bytes *bytes, size_t more);

static inline uint8_t *number_encode(uint8_t *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *at++ = (uint8_t)(number | 0x80);
    *at++ = (uint8_t)number;
    return at;
}

void bytes_add(struct bytes *bytes, const void *data, size_t size);
void bytes_add_number(struct bytes *bytes, uint64_t number);
/* With its NUL. */
void bytes_add_string(struct bytes *bytes, const char *string);
void bytes_free(struct bytes *bytes);
