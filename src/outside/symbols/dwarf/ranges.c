#include "outside/symbols/dwarf/ranges.h"

#include "outside/symbols/dwarf/values.h"

#include <dwarf.h>

struct range_sink {
    struct dwarf_unit *unit;
    struct range_index *index;
    uint32_t rank;
    size_t item;
};

static void add_range(const struct range_sink *sink, uint64_t start, uint64_t end)
{
    dwarf_module_add_range(sink->unit->file->module, sink->index, start, end, sink->rank, sink->item);
}

/* Some linkers give discarded code the highest address, from which offsets would wrap round to real code. */
static void add_offsets(const struct range_sink *sink, uint64_t base, uint64_t start, uint64_t end)
{
    if (base + start >= base)
        add_range(sink, base + start, base + end);
}

/* DWARF 2 to 4: pairs of offsets. */
static void add_pairs(const struct range_sink *sink, uint64_t offset)
{
    struct dwarf_unit *skeleton = sink->unit->skeleton;
    struct dwarf_format format = skeleton->format;
    offset += skeleton != sink->unit ? skeleton->split_ranges_base : 0;
    struct cursor list = dwarf_file_cursor(skeleton->file, SECTION_RANGES, offset);
    uint64_t base = skeleton->base_address;
    while (format_has_address_size(format) && dwarf_file_spend(skeleton->file, 1)) {
        uint64_t start = read_number(format, &list, format.address_size);
        uint64_t end = read_number(format, &list, format.address_size);
        if (list.failed || (!start && !end))
            break;
        if (start == UINT64_MAX >> (64 - 8 * format.address_size))
            base = end;
        else
            add_offsets(sink, base, start, end);
    }
    if (list.failed)
        dwarf_file_warn(skeleton->file, SECTION_RANGES, offset);
}

static uint64_t read_list_address(struct dwarf_unit *unit, struct cursor *list, bool is_indexed)
{
    return is_indexed ? value_address(unit, (struct dwarf_value){cursor_uleb(list), DW_FORM_addrx})
                      : read_number(unit->format, list, unit->format.address_size);
}

/* DWARF 5: entries of several kinds. */
static void add_list(const struct range_sink *sink, struct dwarf_value value)
{
    struct dwarf_unit *unit = sink->unit;
    uint64_t offset = value.form != DW_FORM_rnglistx
                          ? unit->rnglists_start + value.number
                          : unit->rnglists_base + dwarf_unit_array_item(unit, SECTION_RNGLISTS, unit->rnglists_base,
                                                                        value.number, unit->format.offset_size);
    struct cursor list = dwarf_file_cursor(unit->file, SECTION_RNGLISTS, offset);
    uint64_t base = unit->skeleton->base_address;
    for (uint8_t kind; (kind = cursor_byte(&list)) != DW_RLE_end_of_list && dwarf_file_spend(unit->file, 1);) {
        bool is_indexed = kind <= DW_RLE_startx_length;
        uint64_t start = kind == DW_RLE_offset_pair ? cursor_uleb(&list) : read_list_address(unit, &list, is_indexed);
        if (kind == DW_RLE_offset_pair)
            add_offsets(sink, base, start, cursor_uleb(&list));
        else if (kind == DW_RLE_base_address || kind == DW_RLE_base_addressx)
            base = start;
        else if (kind == DW_RLE_start_length || kind == DW_RLE_startx_length)
            add_range(sink, start, start + cursor_uleb(&list));
        else if (kind == DW_RLE_start_end || kind == DW_RLE_startx_endx)
            add_range(sink, start, read_list_address(unit, &list, is_indexed));
        else
            cursor_fail(&list);
    }
    if (list.failed)
        dwarf_file_warn(unit->file, SECTION_RNGLISTS, offset);
}

bool die_add_ranges(const struct die *die, struct range_index *index, uint32_t rank, size_t item)
{
    struct range_sink sink = {die->unit, index, rank, item};
    size_t before = index->ranges.count;
    if (die_has(die, AT_RANGES) && die->unit->format.version >= 5) {
        add_list(&sink, die->values[AT_RANGES]);
    } else if (die_has(die, AT_RANGES)) {
        add_pairs(&sink, die_number(die, AT_RANGES));
    } else if (die_has(die, AT_LOW_PC) && die_has(die, AT_HIGH_PC)) {
        struct dwarf_value high = die->values[AT_HIGH_PC];
        uint64_t start = value_address(die->unit, die->values[AT_LOW_PC]);
        bool is_length = high.form != DW_FORM_addr && !form_is_address_index(high.form);
        add_range(&sink, start, is_length ? start + high.number : value_address(die->unit, high));
    }
    return index->ranges.count > before;
}
