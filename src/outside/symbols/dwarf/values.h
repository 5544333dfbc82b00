/* What an entry's values stand for: strings, addresses and other entries. */
#pragma once

#include "outside/symbols/dwarf/unit.h"

/* Item `number` of the array at `base` in a section. All ones, with a warning, if it is outside. */
uint64_t dwarf_unit_array_item(struct dwarf_unit *unit, enum dwarf_section section, uint64_t base, uint64_t number,
                               size_t size);

/* NULL if it is no string, or cannot be read. */
const char *value_string(struct dwarf_unit *unit, struct dwarf_value value);
uint64_t value_address(struct dwarf_unit *unit, struct dwarf_value value);

/* NULL if it lacks the attribute. */
const char *die_string(const struct die *die, enum attribute attribute);
/* Reads the entry that an attribute refers to; `target` may be `die`. False if there is none. */
bool die_follow(const struct die *die, enum attribute attribute, struct die *target);
/* A function's linkage name, or else its plain one, also from the entries that it completes. Overwrites `die`. */
const char *die_function_name(struct die *die);
/* Moves `cursor` over the children of an entry that it has just read, if the entry says where they end. */
bool die_jump_to_sibling(const struct die *die, struct cursor *cursor);
