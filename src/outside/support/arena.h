/* Memory that is all freed at once. Starts zeroed. Each function gives NULL when out of memory. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

struct arena {
    struct arena_block *blocks;
    size_t left;
};

/* Zeroed. */
void *arena_allocate(struct arena *arena, size_t size);
/* Stops at a NUL or after `limit` bytes. */
char *arena_string(struct arena *arena, const char *string, size_t limit);
__attribute__((format(printf, 2, 3))) char *arena_print(struct arena *arena, const char *format, ...);
__attribute__((format(printf, 2, 0))) char *arena_print_list(struct arena *arena, const char *format,
                                                             va_list arguments);
/* Frees what was allocated since `earlier` was copied from the arena. */
void arena_rewind(struct arena *arena, struct arena earlier);
/* Frees all that was allocated, but keeps a block for what comes next. */
void arena_clear(struct arena *arena);
void arena_free(struct arena *arena);
