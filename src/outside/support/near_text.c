#include "outside/support/near_text.h"

#include "core/base/macros.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

enum {
    LONGEST = 64,
    EDIT = 16 /* one edit weighs as much as this many characters around the match */
};

size_t near_text_distance(const char *typed, const char *name)
{
    char wanted[LONGEST];
    size_t length = 0;
    for (; *typed && length < LONGEST; typed++)
        if (!strchr("*?^$[]()\\", *typed))
            wanted[length++] = (char)tolower((unsigned char)*typed);

    /* The number of edits, of which a swap of neighbours is one, to the nearest part of the name, a column at a time.
     */
    size_t column[LONGEST + 1];
    size_t swapped[LONGEST + 1] = {0}; /* what each cell's diagonal was, in the column before */
    for (size_t i = 0; i <= length; i++)
        column[i] = i;
    size_t least = length;
    size_t name_length = 0;
    for (; name[name_length]; name_length++) {
        size_t diagonal = 0;
        size_t before_swap = 0;
        int here = tolower((unsigned char)name[name_length]);
        int last = name_length ? tolower((unsigned char)name[name_length - 1]) : 0;
        for (size_t i = 1; i <= length; i++) {
            size_t replaced = diagonal + (wanted[i - 1] != here);
            if (i > 1 && wanted[i - 1] == last && wanted[i - 2] == here)
                replaced = LESSER(replaced, before_swap + 1);
            before_swap = swapped[i];
            swapped[i] = diagonal;
            diagonal = column[i];
            column[i] = LESSER(replaced, LESSER(column[i], column[i - 1]) + 1);
        }
        least = LESSER(least, column[length]);
    }
    size_t surplus = GREATER(name_length, length) - LESSER(name_length, length);
    return length && least <= (length + 1) / 3 + (length > 3 && surplus == 0) ? least * EDIT + surplus * 2 : SIZE_MAX;
}
