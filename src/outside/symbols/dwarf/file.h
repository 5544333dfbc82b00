/* One file's DWARF sections, each read when it is first needed.
 *
 * The decoders in this folder are grapnel's own, because libdw inflates every section when it opens a file, cannot
 * read zstd or .dwp files, and sorts a whole line table and looks each attribute up afresh for every question. They
 * report damage as a warning and go on with what they have. */
#pragma once

#include "outside/support/arena.h"
#include "outside/support/table.h"
#include "outside/symbols/debug_search.h"
#include "outside/symbols/dwarf/kept_code.h"
#include "outside/symbols/sections.h"

enum dwarf_section {
    SECTION_INFO,
    SECTION_ABBREV,
    SECTION_ARANGES,
    SECTION_LINE,
    SECTION_STR,
    SECTION_LINE_STR,
    SECTION_STR_OFFSETS,
    SECTION_ADDR,
    SECTION_RANGES,
    SECTION_RNGLISTS,
    SECTION_CU_INDEX,
    SECTION_SUP,
    SECTION_COUNT
};

/* What all the files of one module share. */
struct dwarf_module {
    struct debug_search search;
    struct warnings *warnings;
    const char *path; /* of the module itself */
    struct kept_code code;
    uint64_t allowance; /* see dwarf_file_spend */
    struct arena arena;
    VECTOR(struct dwarf_file *) files;
};

struct unit_start {
    uint64_t offset;
};

struct dwarf_file {
    struct dwarf_module *module;
    struct elf_file elf;
    bool owns_elf, is_split, is_big_endian, has_sought_supplement;
    struct dwarf_file *supplement;
    uint32_t sections_read;
    struct section sections[SECTION_COUNT];

    struct table units, abbreviation_tables; /* by offset */
    VECTOR(struct unit_start) unit_starts;
    uint64_t listed_to; /* where the next unit for `unit_starts` is */
};

/* How a unit or a table writes its numbers. */
struct dwarf_format {
    uint8_t version, address_size, offset_size;
    bool is_big_endian;
};

/* Takes `elf` if `owns_elf`, also on failure. The file lasts as long as the module. NULL when out of memory. */
struct dwarf_file *dwarf_module_add_file(struct dwarf_module *module, struct elf_file elf, bool owns_elf);
void dwarf_module_free(struct dwarf_module *module);

/* Adds the range unless the linker discarded its code. */
void dwarf_module_add_range(struct dwarf_module *module, struct range_index *index, uint64_t start, uint64_t end,
                            uint32_t rank, size_t item);

const struct section *dwarf_file_section(struct dwarf_file *file, enum dwarf_section section);
/* The file that dwz moved shared entries and strings to, or NULL. */
struct dwarf_file *dwarf_file_supplement(struct dwarf_file *file);
void dwarf_file_warn(struct dwarf_file *file, enum dwarf_section section, uint64_t offset);

/* Many entries of a crafted file can point at one long list. So work is paid for from an allowance that grows with
 * the bytes read, and time and memory stay linear in them. False once it is spent. */
bool dwarf_file_spend(struct dwarf_file *file, uint64_t work);

static inline struct cursor dwarf_file_cursor(struct dwarf_file *file, enum dwarf_section section, uint64_t offset)
{
    return section_cursor(dwarf_file_section(file, section), offset);
}

/* `size` is from 1 to 8. Spelling the usual ones out makes each a single load. */
static inline uint64_t read_number(struct dwarf_format format, struct cursor *cursor, size_t size)
{
    uint64_t value = size == 1   ? cursor_unsigned(cursor, 1)
                     : size == 4 ? cursor_unsigned(cursor, 4)
                     : size == 2 ? cursor_unsigned(cursor, 2)
                     : size == 8 ? cursor_unsigned(cursor, 8)
                                 : cursor_unsigned(cursor, size);
    return format.is_big_endian ? __builtin_bswap64(value) >> (64 - 8 * size) : value;
}

/* Takes a unit or a table that begins with its length and version, and gives the rest of it. Leaves `address_size`. */
struct cursor dwarf_file_take_table(const struct dwarf_file *file, struct cursor *section, struct dwarf_format *format);

static inline bool format_has_address_size(struct dwarf_format format)
{
    return format.address_size >= 1 && format.address_size <= sizeof(uint64_t);
}
