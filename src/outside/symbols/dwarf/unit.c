#include "outside/symbols/dwarf/unit.h"

#include "outside/symbols/dwarf/values.h"
#include "outside/symbols/range_index.h"

#include <dwarf.h>

void die_read(struct dwarf_unit *unit, const struct abbreviation *abbreviation, struct cursor *cursor, struct die *die)
{
    struct dwarf_format format = unit->format;
    for (size_t i = 0; i < abbreviation->step_count; i++) {
        const struct attribute_step *step = &abbreviation->steps[i];
        cursor_take(cursor, step->skip);
        die->values[step->attribute] =
            step->size == FORM_SIZE_VARIES
                ? form_read(format, cursor, step->form)
                : (struct dwarf_value){step->size ? read_number(format, cursor, step->size) : step->constant,
                                       step->form};
    }
    cursor_take(cursor, abbreviation->tail);
    die->unit = unit;
    die->abbreviation = abbreviation;
    die->rest = *cursor;
}

bool die_at(struct dwarf_unit *unit, uint64_t offset, struct die *die)
{
    struct cursor cursor = unit->entries;
    cursor_take(&cursor, offset - cursor.address);
    const struct abbreviation *abbreviation = die_begin(unit, &cursor);
    if (abbreviation)
        die_read(unit, abbreviation, &cursor, die);
    if (abbreviation && !cursor.failed)
        return true;
    dwarf_file_warn(unit->file, SECTION_INFO, offset);
    return false;
}

bool die_of_unit(struct dwarf_unit *unit, struct die *root)
{
    return die_at(unit, unit->entries.address, root);
}

/* Gives the offset of its abbreviations. */
static uint64_t read_header(struct dwarf_unit *unit)
{
    struct dwarf_format *format = &unit->format;
    struct cursor *cursor = &unit->entries;
    struct cursor section = dwarf_file_cursor(unit->file, SECTION_INFO, unit->offset);
    *cursor = dwarf_file_take_table(unit->file, &section, format);
    unit->end = section.address;

    uint8_t type = format->version >= 5 ? cursor_byte(cursor) : DW_UT_compile;
    if (format->version >= 5)
        format->address_size = cursor_byte(cursor);
    uint64_t abbreviations = read_number(*format, cursor, format->offset_size);
    if (format->version < 5)
        format->address_size = cursor_byte(cursor);
    if (type == DW_UT_skeleton || type == DW_UT_split_compile)
        unit->split_id = read_number(*format, cursor, sizeof unit->split_id);
    if (type == DW_UT_type || type == DW_UT_split_type)
        cursor_take(cursor, sizeof(uint64_t) + format->offset_size);
    if (!format_has_address_size(*format))
        cursor_fail(cursor);
    return abbreviations;
}

static void take_bases(struct dwarf_unit *unit, const struct die *root)
{
    unit->split_id = die_has(root, AT_SPLIT_ID) ? die_number(root, AT_SPLIT_ID) : unit->split_id;
    unit->addr_base = die_number(root, AT_ADDR_BASE);
    unit->str_offsets_base = die_number(root, AT_STR_OFFSETS_BASE);
    unit->rnglists_base = die_number(root, AT_RNGLISTS_BASE);
    unit->split_ranges_base = die_number(root, AT_SPLIT_RANGES_BASE);
    if (die_has(root, AT_LOW_PC) && !unit->file->is_split)
        unit->base_address = value_address(unit, root->values[AT_LOW_PC]);
}

struct dwarf_unit *dwarf_unit_at(struct dwarf_file *file, uint64_t offset, uint64_t abbreviations_start)
{
    struct dwarf_unit *unit = table_find(&file->units, offset);
    if (unit)
        return unit->entries.failed ? NULL : unit;
    unit = table_add(&file->units, offset, arena_allocate(&file->module->arena, sizeof *unit));
    if (!allocated(file->module->warnings, unit))
        return NULL;
    *unit = (struct dwarf_unit){.file = file, .offset = offset, .skeleton = unit};
    uint64_t abbreviations = abbreviations_start + read_header(unit);
    if (unit->entries.failed)
        dwarf_file_warn(file, SECTION_INFO, offset);
    else
        unit->abbreviations = abbreviations_at(file, abbreviations, unit->format);
    struct die root = {0};
    if (!unit->abbreviations || !die_of_unit(unit, &root)) {
        cursor_fail(&unit->entries);
        return NULL;
    }
    take_bases(unit, &root);
    return unit;
}

/* False at the end of the section. */
static bool list_next_unit(struct dwarf_file *file)
{
    struct cursor section = dwarf_file_cursor(file, SECTION_INFO, file->listed_to);
    if (!section.left)
        return false;
    struct unit_start start = {file->listed_to};
    struct dwarf_format format;
    dwarf_file_take_table(file, &section, &format);
    file->listed_to = section.failed ? UINT64_MAX : section.address;
    return allocated(file->module->warnings, VECTOR_ADD(&file->unit_starts, start));
}

bool dwarf_unit_offset(struct dwarf_file *file, size_t number, uint64_t *offset)
{
    while (file->unit_starts.count <= number)
        if (!list_next_unit(file))
            return false;
    *offset = file->unit_starts.items[number].offset;
    return true;
}

struct dwarf_unit *dwarf_unit_holding(struct dwarf_file *file, uint64_t offset)
{
    while (file->listed_to <= offset && list_next_unit(file))
        continue;
    size_t started = COUNT_UP_TO(file->unit_starts.items, file->unit_starts.count, offset, offset);
    return started ? dwarf_unit_at(file, file->unit_starts.items[started - 1].offset, 0) : NULL;
}
