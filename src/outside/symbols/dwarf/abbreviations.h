/* Abbreviations, which give the layout of entries. Each is compiled into the few steps that read what grapnel wants
 * of such an entry, and a table is read only as far as it is needed. */
#pragma once

#include "outside/symbols/dwarf/forms.h"

/* The attributes that grapnel reads. */
enum attribute {
    AT_SIBLING,
    AT_NAME,
    AT_LINKAGE_NAME,
    AT_ORIGIN,
    AT_SPECIFICATION,
    AT_LOW_PC,
    AT_HIGH_PC,
    AT_RANGES,
    AT_CALL_FILE,
    AT_CALL_LINE,
    AT_TYPE,
    AT_ARTIFICIAL,
    AT_UPPER_BOUND,
    AT_COUNT,
    AT_LANGUAGE,
    AT_LINES,
    AT_DIRECTORY,
    AT_STR_OFFSETS_BASE,
    AT_ADDR_BASE,
    AT_RNGLISTS_BASE,
    AT_SPLIT_RANGES_BASE,
    AT_SPLIT_NAME,
    AT_SPLIT_ID,
    AT_UNWANTED
};

struct attribute_step {
    uint64_t constant; /* the value of a form that takes no bytes */
    uint32_t form;
    uint16_t skip; /* bytes of unwanted attributes before it */
    uint8_t attribute;
    uint8_t size;
};

struct abbreviation {
    uint32_t tag;
    uint32_t attributes; /* a bit for each that it has */
    uint16_t step_count;
    uint16_t tail; /* bytes after the last step */
    uint16_t size; /* of all its attributes, if `has_fixed_size` */
    bool has_fixed_size, has_children;
    struct attribute_step steps[];
};

struct abbreviations {
    VECTOR(const struct abbreviation *) by_code;
    struct cursor unread;
    struct dwarf_file *file;
    struct dwarf_format format;
};

/* Shared among units, and owned by the file. NULL when out of memory. */
struct abbreviations *abbreviations_at(struct dwarf_file *file, uint64_t offset, struct dwarf_format format);
const struct abbreviation *abbreviations_read_until(struct abbreviations *table, uint64_t code);
void abbreviations_free(void *abbreviations);

/* NULL if there is none. */
static inline const struct abbreviation *abbreviations_find(struct abbreviations *table, uint64_t code)
{
    const struct abbreviation *known = code < table->by_code.count ? table->by_code.items[code] : NULL;
    return known ? known : abbreviations_read_until(table, code);
}

static inline bool abbreviation_has(const struct abbreviation *abbreviation, enum attribute attribute)
{
    return abbreviation->attributes & 1U << attribute;
}
