/* The units of .debug_info, and the entries in them. */
#pragma once

#include "outside/symbols/dwarf/abbreviations.h"

struct dwarf_unit {
    struct dwarf_file *file;
    struct dwarf_format format;
    uint64_t offset, end;
    struct cursor entries; /* from its root to its end */
    struct abbreviations *abbreviations;

    struct dwarf_unit *skeleton; /* in the linked file, with the addresses and lines; itself unless it is split */
    uint64_t split_id;
    uint64_t base_address, addr_base, str_offsets_base, rnglists_base, split_ranges_base;
    uint64_t rnglists_start; /* of its share of a package's section */
};

struct die {
    struct dwarf_unit *unit;
    const struct abbreviation *abbreviation;
    struct cursor rest;                         /* of the unit, from its first child or else its next sibling */
    struct dwarf_value values[AT_UNWANTED + 1]; /* only those that it has are set */
};

/* Each unit is read once, and lasts as long as its file. NULL if it is damaged. `abbreviations_start` is its share of
 * a package's section, and otherwise 0. */
struct dwarf_unit *dwarf_unit_at(struct dwarf_file *file, uint64_t offset, uint64_t abbreviations_start);
/* The offset of the file's unit of that number. False after the last. */
bool dwarf_unit_offset(struct dwarf_file *file, size_t number, uint64_t *offset);
/* The unit that an entry's offset lies in, or NULL. */
struct dwarf_unit *dwarf_unit_holding(struct dwarf_file *file, uint64_t offset);

/* Reads the entry at an offset in the section. False, with a warning, if there is none. */
bool die_at(struct dwarf_unit *unit, uint64_t offset, struct die *die);
bool die_of_unit(struct dwarf_unit *unit, struct die *root);

/* A walk begins each entry, and then reads or skips it. NULL at the end of a list of children, and on failure. */
static inline const struct abbreviation *die_begin(const struct dwarf_unit *unit, struct cursor *cursor)
{
    uint64_t code = cursor_uleb(cursor);
    const struct abbreviation *abbreviation = code ? abbreviations_find(unit->abbreviations, code) : NULL;
    if (code && !abbreviation)
        cursor_fail(cursor);
    return abbreviation;
}

void die_read(struct dwarf_unit *unit, const struct abbreviation *abbreviation, struct cursor *cursor, struct die *die);

static inline void die_skip(struct dwarf_unit *unit, const struct abbreviation *abbreviation, struct cursor *cursor)
{
    struct die ignored;
    if (abbreviation->has_fixed_size)
        cursor_take(cursor, abbreviation->size);
    else
        die_read(unit, abbreviation, cursor, &ignored);
}

static inline bool die_has(const struct die *die, enum attribute attribute)
{
    return abbreviation_has(die->abbreviation, attribute);
}

/* 0 if it lacks the attribute. */
static inline uint64_t die_number(const struct die *die, enum attribute attribute)
{
    return die_has(die, attribute) ? die->values[attribute].number : 0;
}
