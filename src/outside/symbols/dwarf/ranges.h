/* The code that an entry covers. */
#pragma once

#include "outside/symbols/dwarf/unit.h"
#include "outside/symbols/range_index.h"

static inline bool abbreviation_has_code(const struct abbreviation *abbreviation)
{
    return abbreviation_has(abbreviation, AT_HIGH_PC) || abbreviation_has(abbreviation, AT_RANGES);
}

/* Adds the entry's code to `index`, less what the linker discarded. Says whether it has any. */
bool die_add_ranges(const struct die *die, struct range_index *index, uint32_t rank, size_t item);
