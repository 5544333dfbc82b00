/* Reads little-endian data that may be truncated or corrupt. A read past the end gives 0 and sets `failed`, which
 * stays set, so a decoder checks once at the end. Signal-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *data;
    size_t left;
    uint64_t address; /* of `data`, in the target */
    bool failed;
};

static inline struct cursor cursor_over(const void *data, size_t size, uint64_t address)
{
    return (struct cursor){.data = data, .left = data ? size : 0, .address = address, .failed = !data};
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->failed = true;
    cursor->left = 0;
}

/* The next `size` bytes, or NULL. */
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
    if (size > cursor->left || cursor->failed) {
        cursor_fail(cursor);
        return NULL;
    }
    const uint8_t *taken = cursor->data;
    cursor->data += size;
    cursor->left -= size;
    cursor->address += size;
    return taken;
}

/* The next `size` bytes, as a cursor of their own. */
static inline struct cursor cursor_split(struct cursor *cursor, uint64_t size)
{
    uint64_t address = cursor->address;
    return cursor_over(cursor_take(cursor, size), size, address);
}

/* `size` is from 1 to 8. */
static inline uint64_t cursor_unsigned(struct cursor *cursor, size_t size)
{
    uint64_t value = 0;
    const uint8_t *bytes = cursor_take(cursor, size);
    if (bytes)
        memcpy(&value, bytes, size);
    return value;
}

static inline int64_t cursor_signed(struct cursor *cursor, size_t size)
{
    unsigned spare = 64 - 8 * (unsigned)size;
    return (int64_t)(cursor_unsigned(cursor, size) << spare) >> spare;
}

static inline uint8_t cursor_byte(struct cursor *cursor)
{
    return (uint8_t)cursor_unsigned(cursor, 1);
}

static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_byte(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte & 0x80)
            continue;
        if (is_signed && (byte & 0x40) && shift + 7 < 64)
            value |= UINT64_MAX << (shift + 7);
        return value;
    }
    cursor_fail(cursor);
    return 0;
}

static inline uint64_t cursor_uleb(struct cursor *cursor)
{
    /* Most are one byte. */
    return cursor->left && *cursor->data < 0x80 ? cursor_byte(cursor) : cursor_leb128(cursor, false);
}

/* In two's complement, so that arithmetic on hostile values wraps. */
static inline uint64_t cursor_sleb(struct cursor *cursor)
{
    return cursor_leb128(cursor, true);
}

/* "" if the string has no end. */
static inline const char *cursor_string(struct cursor *cursor)
{
    const char *string = (const char *)cursor->data;
    while (cursor_byte(cursor))
        continue;
    return cursor->failed ? "" : string;
}
