#include "outside/support/arena.h"

#include "core/base/macros.h"
#include "outside/support/large_memory.h"
#include "outside/support/shortage.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_BLOCK_SIZE = 16 << 10
};

struct arena_block {
    struct arena_block *next;
    size_t capacity;
    uint64_t data[];
};

void *arena_allocate(struct arena *arena, size_t size)
{
    size = ROUND_UP(size, sizeof(uint64_t));
    if (size > arena->left || !arena->blocks) {
        /* Blocks grow, so that a large arena gets huge pages. */
        size_t block_size = arena->blocks ? 2 * (sizeof *arena->blocks + arena->blocks->capacity) : FIRST_BLOCK_SIZE;
        block_size = LESSER(block_size, (size_t)HUGE_PAGE_SIZE);
        size_t capacity = GREATER(size, block_size - sizeof(struct arena_block));
        struct arena_block *block = large_memory_allocate(sizeof *block + capacity);
        if (!block)
            return NULL;
        block->next = arena->blocks;
        block->capacity = capacity;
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

char *arena_print_list(struct arena *arena, const char *format, va_list arguments)
{
    char *text;
    int length = NOTED(vasprintf(&text, format, arguments));
    if (length < 0)
        return NULL;
    char *copy = arena_string(arena, text, (size_t)length);
    free(text);
    return copy;
}

char *arena_print(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_print_list(arena, format, arguments);
    va_end(arguments);
    return text;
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

void arena_clear(struct arena *arena)
{
    struct arena_block *first = arena->blocks;
    while (first && first->next)
        first = first->next;
    arena_rewind(arena, (struct arena){first, first ? first->capacity : 0});
}

void arena_free(struct arena *arena)
{
    arena_rewind(arena, (struct arena){0});
}
