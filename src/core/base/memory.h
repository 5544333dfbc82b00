/* The memory of a target, whether this process, a file or a test's buffer. */
#pragma once

#include "core/base/cursor.h"

struct memory {
    /* The bytes at `address`, valid for as long as the reader is, or NULL if any of them cannot be read. */
    const void *(*view)(struct memory *memory, uint64_t address, size_t size);
};

static inline struct cursor memory_cursor(struct memory *memory, uint64_t address, size_t size)
{
    return cursor_over(memory->view(memory, address, size), size, address);
}

static inline bool memory_read(struct memory *memory, uint64_t address, void *into, size_t size)
{
    const void *bytes = memory->view(memory, address, size);
    if (bytes)
        memcpy(into, bytes, size);
    return bytes != NULL;
}

/* This process, unchecked: for ranges that the loader vouches for. */
extern struct memory own_memory;

/* Bytes that stand for the memory at `address`. */
struct buffer_memory {
    struct memory memory;
    struct cursor bytes;
};

struct buffer_memory buffer_memory_over(const void *data, size_t size, uint64_t address);
