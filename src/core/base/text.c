#include "core/base/text.h"

#include <string.h>

struct text text_in(char *buffer, size_t capacity)
{
    buffer[0] = '\0';
    return (struct text){.data = buffer, .capacity = capacity};
}

void text_add_bytes(struct text *text, const char *bytes, size_t limit)
{
    for (size_t i = 0; i < limit && bytes[i] && text->length + 1 < text->capacity; i++)
        text->data[text->length++] = bytes[i];
    text->data[text->length] = '\0';
}

void text_add(struct text *text, const char *string)
{
    text_add_bytes(text, string, SIZE_MAX);
}

void text_add_number(struct text *text, uint64_t value, unsigned base)
{
    char digits[64];
    size_t first = sizeof digits;
    do {
        digits[--first] = "0123456789abcdef"[value % base];
        value /= base;
    } while (value);
    text_add_bytes(text, digits + first, sizeof digits - first);
}

void text_copy(char *buffer, size_t capacity, const char *string)
{
    struct text text = text_in(buffer, capacity);
    text_add(&text, string);
}

bool text_ends_with(const char *string, size_t length, const char *ending)
{
    return length >= strlen(ending) && text_after(string + length - strlen(ending), ending);
}

const char *text_find(const char *string, char byte)
{
    while (*string && *string != byte)
        string++;
    return string;
}

const char *text_file_name(const char *path)
{
    const char *at = path + strlen(path);
    while (at > path && at[-1] != '/')
        at--;
    return at;
}

size_t text_short_name_length(const char *file_name)
{
    for (const char *at = file_name; *at; at++) {
        const char *rest = text_after(at, ".so");
        if (rest && (*rest == '\0' || *rest == '.'))
            return (size_t)(at - file_name);
    }
    return strlen(file_name);
}
