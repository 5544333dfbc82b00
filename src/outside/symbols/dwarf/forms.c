#include "outside/symbols/dwarf/forms.h"

#include <dwarf.h>

uint8_t form_size(struct dwarf_format format, uint64_t form)
{
    // clang-format off
    switch (form) {
    case DW_FORM_flag_present: case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_data1: case DW_FORM_ref1: case DW_FORM_strx1: case DW_FORM_addrx1: case DW_FORM_flag:
        return 1;
    case DW_FORM_data2: case DW_FORM_ref2: case DW_FORM_strx2: case DW_FORM_addrx2:
        return 2;
    case DW_FORM_strx3: case DW_FORM_addrx3:
        return 3;
    case DW_FORM_data4: case DW_FORM_ref4: case DW_FORM_strx4: case DW_FORM_addrx4: case DW_FORM_ref_sup4:
        return 4;
    case DW_FORM_data8: case DW_FORM_ref8: case DW_FORM_ref_sig8: case DW_FORM_ref_sup8:
        return 8;
    case DW_FORM_strp: case DW_FORM_line_strp: case DW_FORM_sec_offset: case DW_FORM_strp_sup:
    case DW_FORM_GNU_ref_alt: case DW_FORM_GNU_strp_alt:
        return format.offset_size;
    case DW_FORM_addr:
        return format.address_size;
    case DW_FORM_ref_addr:
        return format.version == 2 ? format.address_size : format.offset_size;
    default:
        return FORM_SIZE_VARIES;
    }
    // clang-format on
}

static uint64_t skip_block(struct cursor *cursor, uint64_t size)
{
    cursor_take(cursor, size);
    return 0;
}

static uint64_t read_any(struct dwarf_format format, struct cursor *cursor, uint64_t form)
{
    // clang-format off
    switch (form) {
    case DW_FORM_udata: case DW_FORM_ref_udata: case DW_FORM_strx: case DW_FORM_addrx: case DW_FORM_loclistx:
    case DW_FORM_rnglistx: case DW_FORM_GNU_addr_index: case DW_FORM_GNU_str_index:
        return cursor_uleb(cursor);
    case DW_FORM_sdata:
        return cursor_sleb(cursor);
    case DW_FORM_string:
        return (uintptr_t)cursor_string(cursor);
    case DW_FORM_block: case DW_FORM_exprloc:
        return skip_block(cursor, cursor_uleb(cursor));
    case DW_FORM_block1:
        return skip_block(cursor, cursor_byte(cursor));
    case DW_FORM_block2:
        return skip_block(cursor, read_number(format, cursor, 2));
    case DW_FORM_block4:
        return skip_block(cursor, read_number(format, cursor, 4));
    case DW_FORM_data16:
        return skip_block(cursor, 16);
    default:
        break;
    }
    // clang-format on
    uint8_t size = form_size(format, form);
    if (size == FORM_SIZE_VARIES)
        cursor_fail(cursor);
    return size && size != FORM_SIZE_VARIES ? read_number(format, cursor, size) : form == DW_FORM_flag_present;
}

struct dwarf_value form_read(struct dwarf_format format, struct cursor *cursor, uint64_t form)
{
    if (form == DW_FORM_indirect)
        form = cursor_uleb(cursor);
    return (struct dwarf_value){read_any(format, cursor, form), (unsigned)form};
}

bool form_is_address_index(unsigned form)
{
    return form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
           (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

bool form_is_within_unit(unsigned form)
{
    return form >= DW_FORM_ref1 && form <= DW_FORM_ref_udata;
}
