#include "outside/symbols/dwarf/values.h"

#include <dwarf.h>

/* Real chains have three links: a copy, its abstract origin, and that one's declaration. */
enum {
    MAX_LINKS = 16
};

uint64_t dwarf_unit_array_item(struct dwarf_unit *unit, enum dwarf_section section, uint64_t base, uint64_t number,
                               size_t size)
{
    struct cursor item = dwarf_file_cursor(unit->file, section, base + number * size);
    uint64_t value = read_number(unit->format, &item, size);
    if (item.failed)
        dwarf_file_warn(unit->file, section, base);
    return item.failed ? UINT64_MAX : value;
}

static const char *string_in(struct dwarf_file *file, enum dwarf_section section, uint64_t offset)
{
    const char *string = file ? section_string(dwarf_file_section(file, section), offset) : NULL;
    if (file && !string)
        dwarf_file_warn(file, section, file->sections[section].size);
    return string;
}

const char *value_string(struct dwarf_unit *unit, struct dwarf_value value)
{
    // clang-format off
    switch (value.form) {
    case DW_FORM_string:
        return (const char *)(uintptr_t)value.number;
    case DW_FORM_strp:
        return string_in(unit->file, SECTION_STR, value.number);
    case DW_FORM_line_strp:
        return string_in(unit->file, SECTION_LINE_STR, value.number);
    case DW_FORM_strp_sup: case DW_FORM_GNU_strp_alt:
        return string_in(dwarf_file_supplement(unit->file), SECTION_STR, value.number);
    case DW_FORM_strx: case DW_FORM_strx1: case DW_FORM_strx2: case DW_FORM_strx3: case DW_FORM_strx4:
    case DW_FORM_GNU_str_index:
        return string_in(unit->file, SECTION_STR, dwarf_unit_array_item(unit, SECTION_STR_OFFSETS, unit->str_offsets_base,
                                                             value.number, unit->format.offset_size));
    default:
        return NULL;
    }
    // clang-format on
}

uint64_t value_address(struct dwarf_unit *unit, struct dwarf_value value)
{
    struct dwarf_unit *skeleton = unit->skeleton;
    if (!form_is_address_index(value.form))
        return value.number;
    return dwarf_unit_array_item(skeleton, SECTION_ADDR, skeleton->addr_base, value.number,
                                 skeleton->format.address_size);
}

const char *die_string(const struct die *die, enum attribute attribute)
{
    return die_has(die, attribute) ? value_string(die->unit, die->values[attribute]) : NULL;
}

bool die_follow(const struct die *die, enum attribute attribute, struct die *target)
{
    if (!die_has(die, attribute))
        return false;
    struct dwarf_value value = die->values[attribute];
    struct dwarf_unit *unit = die->unit;
    if (form_is_within_unit(value.form))
        return die_at(unit, unit->offset + value.number, target);
    bool is_in_supplement =
        value.form == DW_FORM_GNU_ref_alt || value.form == DW_FORM_ref_sup4 || value.form == DW_FORM_ref_sup8;
    struct dwarf_file *file = is_in_supplement                 ? dwarf_file_supplement(unit->file)
                              : value.form == DW_FORM_ref_addr ? unit->file
                                                               : NULL;
    unit = file ? dwarf_unit_holding(file, value.number) : NULL;
    return unit && die_at(unit, value.number, target);
}

const char *die_function_name(struct die *die)
{
    const char *name = NULL;
    for (unsigned links = 0; links < MAX_LINKS; links++) {
        const char *linkage_name = die_string(die, AT_LINKAGE_NAME);
        if (linkage_name)
            return linkage_name;
        name = name ? name : die_string(die, AT_NAME);
        if (!die_follow(die, die_has(die, AT_ORIGIN) ? AT_ORIGIN : AT_SPECIFICATION, die))
            break;
    }
    return name;
}

bool die_jump_to_sibling(const struct die *die, struct cursor *cursor)
{
    if (!die_has(die, AT_SIBLING) || !form_is_within_unit(die->values[AT_SIBLING].form))
        return false;
    uint64_t distance = die->unit->offset + die->values[AT_SIBLING].number - cursor->address;
    return distance <= cursor->left && cursor_take(cursor, distance);
}
