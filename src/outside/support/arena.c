#include "outside/support/arena.h"

#include "core/base/macros.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_SIZE = 16 << 10
};

struct arena_block {
    struct arena_block *next;
    uint64_t data[];
};

void *arena_allocate(struct arena *arena, size_t size)
{
    size = ROUND_UP(size, sizeof(uint64_t));
    if (size > arena->left || !arena->blocks) {
        size_t capacity = GREATER(size, (size_t)BLOCK_SIZE);
        struct arena_block *block = malloc(sizeof *block + capacity);
        if (!block)
            return NULL;
        block->next = arena->blocks;
        *arena = (struct arena){block, capacity};
    }
    arena->left -= size;
    return memset((char *)arena->blocks->data + arena->left, 0, size);
}

char *arena_string(struct arena *arena, const char *string, size_t limit)
{
    size_t length = strnlen(string, limit);
    char *copy = arena_allocate(arena, length + 1);
    return copy ? memcpy(copy, string, length) : NULL;
}

char *arena_print(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        return NULL;
    char *copy = arena_string(arena, text, (size_t)length);
    free(text);
    return copy;
}

void arena_rewind(struct arena *arena, struct arena earlier)
{
    while (arena->blocks != earlier.blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
    arena->left = earlier.left;
}

void arena_free(struct arena *arena)
{
    arena_rewind(arena, (struct arena){0});
}
