/* The agent's own copies of the string functions that it and the compiler call. Imported, they would resolve to a
 * sanitizer's or a preloaded library's, which have not started when the agent does. */
#include <stdint.h>
#include <string.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

void *memcpy(void *restrict to, const void *restrict from, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)to)[i] = ((const uint8_t *)from)[i];
    return to;
}

void *memset(void *to, int byte, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)to)[i] = (uint8_t)byte;
    return to;
}

int memcmp(const void *left, const void *right, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (((const uint8_t *)left)[i] != ((const uint8_t *)right)[i])
            return ((const uint8_t *)left)[i] - ((const uint8_t *)right)[i];
    return 0;
}

size_t strlen(const char *string)
{
    size_t length = 0;
    while (string[length])
        length++;
    return length;
}

int strcmp(const char *left, const char *right)
{
    while (*left && *left == *right) {
        left++;
        right++;
    }
    return (uint8_t)*left - (uint8_t)*right;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
