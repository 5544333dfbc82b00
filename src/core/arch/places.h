/* The work list for following a value through the registers of some code, along every branch. */
#pragma once

#include "core/base/cursor.h"

enum {
    MAX_PLACES = 4096
};

struct places {
    size_t count;
    struct place {
        uint32_t offset;
        uint32_t holders; /* a bit per register */
    } items[MAX_PLACES];
};

/* Leaves out the holders that have been there before. False if there is no room for the others. */
static inline bool places_add(struct places *places, uint32_t offset, uint32_t holders)
{
    for (size_t i = 0; i < places->count; i++)
        if (places->items[i].offset == offset)
            holders &= ~places->items[i].holders;
    if (holders && places->count == MAX_PLACES)
        return false;
    if (holders)
        places->items[places->count++] = (struct place){offset, holders};
    return true;
}
