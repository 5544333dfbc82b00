/* Builds and splits strings in fixed buffers, where stdio is off limits. Signal-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Always terminated. What does not fit is cut. */
struct text {
    char *data;
    size_t length;
    size_t capacity;
};

#define TEXT_IN(array) text_in(array, sizeof(array))

struct text text_in(char *buffer, size_t capacity);
void text_add(struct text *text, const char *string);
/* Stops early at a NUL. */
void text_add_bytes(struct text *text, const char *bytes, size_t limit);
void text_add_number(struct text *text, uint64_t value, unsigned base);

void text_copy(char *buffer, size_t capacity, const char *string);
/* What follows `prefix`, or NULL if `string` does not begin with it. */
static inline const char *text_after(const char *string, const char *prefix)
{
    for (; *prefix; prefix++, string++)
        if (*string != *prefix)
            return NULL;
    return string;
}
/* Whether the first `length` bytes of `string` do. */
bool text_ends_with(const char *string, size_t length, const char *ending);
/* The first `byte` in `string`, or its end. */
const char *text_find(const char *string, char byte);
/* The last part of a path. */
const char *text_file_name(const char *path);
/* The length of a module's short name, which is its file name up to ".so". */
size_t text_short_name_length(const char *file_name);
