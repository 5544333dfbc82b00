#include "core/unwind/eh_frame.h"

#include <dwarf.h>

enum {
    FORMAT_MASK = 0x0f,
    BASE_MASK = 0x70,
    /* The one form of search table that linkers write: pairs of 32-bit offsets from its header. */
    TABLE_ENCODING = DW_EH_PE_datarel | DW_EH_PE_sdata4,
    TABLE_ROW_SIZE = 8,
    FLAT_64_BIT_ADDRESSES = 8, /* and segment selectors of no bytes */
};

static uint64_t read_format(struct cursor *cursor, uint8_t encoding)
{
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_unsigned(cursor, 8);
    case DW_EH_PE_udata4:
        return cursor_unsigned(cursor, 4);
    case DW_EH_PE_sdata4:
        return (uint64_t)cursor_signed(cursor, 4);
    case DW_EH_PE_udata2:
        return cursor_unsigned(cursor, 2);
    case DW_EH_PE_sdata2:
        return (uint64_t)cursor_signed(cursor, 2);
    case DW_EH_PE_uleb128:
        return cursor_uleb(cursor);
    case DW_EH_PE_sleb128:
        return cursor_sleb(cursor);
    default:
        cursor_fail(cursor);
        return 0;
    }
}

uint64_t eh_frame_pointer(struct cursor *cursor, uint8_t encoding)
{
    uint64_t here = cursor->address;
    uint64_t value = read_format(cursor, encoding);
    if ((encoding & BASE_MASK) == DW_EH_PE_pcrel)
        return here + value;
    if ((encoding & BASE_MASK) != DW_EH_PE_absptr)
        cursor_fail(cursor);
    return value;
}

/* A CIE or an FDE. */
struct record {
    uint64_t address;
    bool is_common;
    uint64_t common_address; /* of an FDE's CIE */
    struct cursor body;
};

/* Takes one off `rest`. `debug_frame` is that section, or NULL for .eh_frame. */
static struct record take_record(struct cursor *rest, const struct cursor *debug_frame)
{
    struct record record = {.address = rest->address};
    uint64_t length = cursor_unsigned(rest, 4);
    bool is_wide = length == UINT32_MAX;
    record.body = cursor_split(rest, is_wide ? cursor_unsigned(rest, 8) : length);
    uint64_t here = record.body.address;
    int64_t id = cursor_signed(&record.body, is_wide && debug_frame ? 8 : 4);
    record.is_common = id == (debug_frame ? -1 : 0);
    record.common_address = debug_frame ? debug_frame->address + (uint64_t)id : here - (uint64_t)id;
    return record;
}

static void parse_augmentation(const char *letters, struct cursor data, struct frame_entry *entry)
{
    for (; *letters; letters++) {
        if (*letters == 'R')
            entry->pointer_encoding = cursor_byte(&data);
        else if (*letters == 'S')
            entry->is_signal_frame = true;
        else if (*letters == 'P')
            read_format(&data, cursor_byte(&data));
        else if (*letters == 'L')
            cursor_byte(&data);
    }
}

static bool parse_common(struct cursor cie, struct frame_entry *entry, bool *has_augmentation)
{
    uint8_t version = cursor_byte(&cie);
    const char *augmentation = cursor_string(&cie);
    *has_augmentation = augmentation[0] == 'z';
    if ((version != 1 && version != 3 && version != 4) || (augmentation[0] && !*has_augmentation))
        return false;
    if (version == 4 && cursor_unsigned(&cie, 2) != FLAT_64_BIT_ADDRESSES)
        return false;
    entry->code_alignment = cursor_uleb(&cie);
    entry->data_alignment = cursor_sleb(&cie);
    entry->return_register = version == 1 ? cursor_byte(&cie) : cursor_uleb(&cie);
    entry->pointer_encoding = DW_EH_PE_absptr;
    entry->is_signal_frame = false;
    if (*has_augmentation)
        parse_augmentation(augmentation + 1, cursor_split(&cie, cursor_uleb(&cie)), entry);
    entry->common_instructions = cie;
    return !cie.failed;
}

static bool parse_entry(const struct record *record, const struct record *common, struct frame_entry *entry)
{
    struct cursor fde = record->body;
    bool has_augmentation = false;
    if (record->is_common || !common->is_common || !parse_common(common->body, entry, &has_augmentation))
        return false;
    entry->address = record->address;
    entry->common_address = common->address;
    entry->start = eh_frame_pointer(&fde, entry->pointer_encoding);
    entry->end = entry->start + read_format(&fde, entry->pointer_encoding);
    if (has_augmentation)
        cursor_take(&fde, cursor_uleb(&fde));
    entry->instructions = fde;
    return !fde.failed;
}

static uint64_t table_cell(const uint8_t *table, size_t row, size_t column, uint64_t base)
{
    int32_t offset;
    memcpy(&offset, table + row * TABLE_ROW_SIZE + column * sizeof offset, sizeof offset);
    return base + (uint64_t)offset;
}

bool eh_frame_find(const struct image *image, uint64_t address, struct frame_entry *entry)
{
    const Elf64_Phdr *segment = image_segment(image, PT_GNU_EH_FRAME);
    if (!segment)
        return false;
    uint64_t base = image->bias + segment->p_vaddr;
    struct cursor header = image_bytes_from(image, base);
    uint8_t version = cursor_byte(&header);
    uint8_t section_encoding = cursor_byte(&header);
    uint8_t count_encoding = cursor_byte(&header);
    if (version != 1 || cursor_byte(&header) != TABLE_ENCODING)
        return false;
    read_format(&header, section_encoding);
    uint64_t count = read_format(&header, count_encoding);
    if (count == 0 || count > header.left / TABLE_ROW_SIZE)
        return false;

    size_t row = 0;
    for (size_t half; (half = count / 2) != 0; count -= half)
        if (table_cell(header.data, row + half, 0, base) <= address)
            row += half;
    struct cursor rest = image_bytes_from(image, table_cell(header.data, row, 1, base));
    struct record record = take_record(&rest, NULL);
    rest = image_bytes_from(image, record.common_address);
    struct record common = take_record(&rest, NULL);
    return parse_entry(&record, &common, entry) && entry->start <= address && address < entry->end;
}

static struct cursor section_from(const struct frame_section *section, uint64_t offset)
{
    struct cursor rest = section->bytes;
    cursor_take(&rest, offset);
    return rest;
}

bool frame_section_next(const struct frame_section *section, uint64_t *offset, struct frame_entry *entry)
{
    const struct cursor *debug_frame = section->is_debug_frame ? &section->bytes : NULL;
    for (struct cursor rest = section_from(section, *offset); rest.left;) {
        struct record record = take_record(&rest, debug_frame);
        struct cursor at_common = section_from(section, record.common_address - section->bytes.address);
        struct record common = take_record(&at_common, debug_frame);
        if (!parse_entry(&record, &common, entry))
            continue;
        if (debug_frame) {
            entry->start += section->bias;
            entry->end += section->bias;
        }
        *offset = rest.address - section->bytes.address;
        return true;
    }
    return false;
}
