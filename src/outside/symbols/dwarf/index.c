#include "outside/symbols/dwarf/index.h"

#include "core/base/macros.h"
#include "outside/symbols/dwarf/functions.h"
#include "outside/symbols/dwarf/lines.h"
#include "outside/symbols/dwarf/parameters.h"
#include "outside/symbols/dwarf/ranges.h"
#include "outside/symbols/dwarf/split.h"

struct unit_tables {
    struct function_table functions; /* with no unit if that is damaged */
    struct line_table lines;
    bool has_read_lines;
};

struct code_unit {
    uint64_t offset;
    struct unit_tables *tables; /* NULL until an address falls in it */
};

struct dwarf_index {
    struct dwarf_module module;
    struct dwarf_file *file;
    struct split_files split_files;
    VECTOR(struct code_unit) units;
    struct range_index ranges;
    bool has_every_unit;
};

static bool add_unit(struct dwarf_index *index, uint64_t offset)
{
    return allocated(index->module.warnings, VECTOR_ADD(&index->units, (struct code_unit){.offset = offset}));
}

static bool read_address_table(struct dwarf_index *index, struct cursor *section)
{
    struct dwarf_format format;
    uint64_t table_start = section->address;
    struct cursor table = dwarf_file_take_table(index->file, section, &format);
    uint64_t unit_offset = read_number(format, &table, format.offset_size);
    format.address_size = cursor_byte(&table);
    uint8_t segment_size = cursor_byte(&table);
    if (table.failed || segment_size || !format_has_address_size(format) || !add_unit(index, unit_offset))
        return false;
    size_t pair_size = 2 * (size_t)format.address_size;
    uint64_t header_size = table.address - table_start;
    cursor_take(&table, ROUND_UP(header_size, pair_size) - header_size);
    while (table.left >= pair_size) {
        uint64_t start = read_number(format, &table, format.address_size);
        uint64_t end = start + read_number(format, &table, format.address_size);
        dwarf_module_add_range(&index->module, &index->ranges, start, end, 0, index->units.count - 1);
    }
    return true;
}

/* .debug_aranges saves visiting every unit. Without it nothing is lost, so damage there earns no warning. */
static void read_address_tables(struct dwarf_index *index)
{
    struct cursor section = dwarf_file_cursor(index->file, SECTION_ARANGES, 0);
    while (section.left && read_address_table(index, &section))
        continue;
    allocated(index->module.warnings, range_index_finish(&index->ranges));
}

/* clang lists no unit in .debug_aranges, and a program can mix its objects with gcc's. */
static void add_unlisted_units(struct dwarf_index *index)
{
    struct table listed = {0};
    VECTOR_FOR_EACH (range, &index->ranges.ranges) {
        uint64_t offset = index->units.items[range->item].offset;
        allocated(index->module.warnings, table_find(&listed, offset) || table_add(&listed, offset, index));
    }
    uint64_t offset = 0;
    for (size_t i = 0; dwarf_unit_offset(index->file, i, &offset); i++) {
        struct dwarf_unit *unit = table_find(&listed, offset) ? NULL : dwarf_unit_at(index->file, offset, 0);
        struct die root;
        if (unit && die_of_unit(unit, &root) && abbreviation_has_code(root.abbreviation) && add_unit(index, offset))
            die_add_ranges(&root, &index->ranges, 0, index->units.count - 1);
    }
    table_free(&listed, NULL);
    allocated(index->module.warnings, range_index_finish(&index->ranges));
    index->has_every_unit = true;
}

struct dwarf_index *dwarf_index_open(const struct elf_file *file, const char *module_path,
                                     const struct debug_search *search)
{
    struct dwarf_index *index = calloc(1, sizeof *index);
    if (!index)
        return NULL;
    index->module = (struct dwarf_module){.search = *search, .warnings = search->warnings, .path = module_path};
    index->file = dwarf_module_add_file(&index->module, *file, false);
    if (!index->file || !kept_code_read(&index->module.code, file, search->warnings)) {
        dwarf_index_free(index);
        return NULL;
    }
    read_address_tables(index);
    return index;
}

/* NULL if no sound unit holds `address`. */
static struct unit_tables *tables_at(struct dwarf_index *index, uint64_t address)
{
    const struct span *span;
    while (!(span = range_index_find(&index->ranges, address)) && !index->has_every_unit)
        add_unlisted_units(index);
    if (!span)
        return NULL;
    struct code_unit *entry = &index->units.items[span->item];
    if (!entry->tables) {
        entry->tables = arena_allocate(&index->module.arena, sizeof *entry->tables);
        if (!allocated(index->module.warnings, entry->tables))
            return NULL;
        struct dwarf_unit *unit = dwarf_unit_at(index->file, entry->offset, 0);
        struct die root;
        if (unit && die_of_unit(unit, &root))
            entry->tables->functions.unit = split_contents(&root, &index->split_files);
    }
    return entry->tables->functions.unit ? entry->tables : NULL;
}

static struct line_table *lines_of(struct unit_tables *tables)
{
    struct die root;
    if (!tables->has_read_lines && die_of_unit(tables->functions.unit->skeleton, &root))
        line_table_read(&tables->lines, &root);
    tables->has_read_lines = true;
    return &tables->lines;
}

void dwarf_index_prefetch(const struct dwarf_index *index, uint64_t address)
{
    const struct span *span = range_index_find(&index->ranges, address);
    const struct unit_tables *tables = span ? index->units.items[span->item].tables : NULL;
    if (!tables)
        return;
    range_index_prefetch(&tables->functions.ranges, address);
    range_index_prefetch(&tables->lines.ranges, address);
}

struct grapnel_location *dwarf_index_locate(struct dwarf_index *index, uint64_t address, struct arena *arena,
                                            struct grapnel_location *outermost, uint64_t *function_start)
{
    struct unit_tables *tables = tables_at(index, address);
    if (!tables)
        return outermost;
    struct line_table *lines = lines_of(tables);
    struct function *function = function_table_find(&tables->functions, address, function_start);
    if (function)
        range_index_prefetch(&function->ranges, address);
    const struct line_row *row = line_table_find(lines, address);
    struct scope *scope = function ? function_scope_at(&tables->functions, function, address) : NULL;
    struct grapnel_location source = {0};
    if (row)
        source = (struct grapnel_location){.file = line_header_path(&lines->header, row->file),
                                           .line = row->line,
                                           .discriminator = row->discriminator};

    const struct grapnel_location *innermost = outermost;
    const struct grapnel_location **link = &innermost;
    for (; scope && scope_caller(scope); scope = scope_caller(scope)) {
        struct grapnel_location *call = arena_allocate(arena, sizeof *call);
        if (!allocated(index->module.warnings, call))
            break;
        *call = source;
        call->symbol = scope_name(&tables->functions, scope);
        call->outer = outermost;
        *link = call;
        link = &call->outer;
        source = (struct grapnel_location){.file = line_header_path(&lines->header, scope->call_file),
                                           .line = scope->call_line};
    }
    *outermost = source;
    outermost->symbol = scope ? scope_name(&tables->functions, scope) : NULL;
    return (struct grapnel_location *)innermost;
}

bool dwarf_index_parameters(struct dwarf_index *index, uint64_t address, struct text *text)
{
    uint64_t start = 0;
    struct unit_tables *tables = tables_at(index, address);
    struct function *function = tables ? function_table_find(&tables->functions, address, &start) : NULL;
    struct die die;
    return function && start == address && die_at(tables->functions.unit, function->offset, &die) &&
           parameters_spell(&die, text);
}

void dwarf_index_free(struct dwarf_index *index)
{
    if (!index)
        return;
    VECTOR_FOR_EACH (unit, &index->units) {
        if (!unit->tables)
            continue;
        function_table_free(&unit->tables->functions);
        line_table_free(&unit->tables->lines);
    }
    free(index->units.items);
    range_index_free(&index->ranges);
    split_files_free(&index->split_files);
    dwarf_module_free(&index->module);
    free(index);
}
