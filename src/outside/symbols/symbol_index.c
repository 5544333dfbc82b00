#include "outside/symbols/symbol_index.h"

#include "core/arch/cpu.h"
#include "core/base/macros.h"

enum {
    MOST_SCANS = 24, /* at any size, they cost a fraction of the whole index */
    MAX_UNDERSCORES = 7,
    MAX_ALIASES = 256, /* a linker that folds identical code makes thousands */
};

bool symbol_index_add(struct symbol_index *index, uint64_t start, uint64_t end, uint32_t rank,
                      struct code_symbol symbol)
{
    return VECTOR_ADD(&index->symbols, symbol) &&
           range_index_add(&index->ranges, start, end, rank, index->symbols.count - 1);
}

/* A symbol with no size runs to the next one, unless it is only a label inside a function. */
static void bound_sizeless(struct symbol_index *index)
{
    uint64_t sized_reach = 0;
    struct range *ranges = index->ranges.ranges.items;
    size_t count = index->ranges.ranges.count;
    for (size_t i = 0, next = 0; i < count; i++) {
        for (; next < count && ranges[next].start <= ranges[i].start; next++)
            if (index->symbols.items[ranges[next].item].has_size)
                sized_reach = GREATER(sized_reach, ranges[next].end);
        if (index->symbols.items[ranges[i].item].has_size)
            continue;
        if (sized_reach > ranges[i].start)
            ranges[i].end = ranges[i].start;
        else if (next < count)
            ranges[i].end = LESSER(ranges[i].end, ranges[next].start);
    }
}

static void open_tables(struct symbol_index *index, const struct elf_file *file, const struct elf_file *rest,
                        struct warnings *warnings)
{
    index->tables[0] = symbol_table_open(file, warnings);
    if (rest)
        index->tables[1] = symbol_table_open(rest, warnings);
}

static bool next_symbol(struct symbol_table *table, const uint64_t *focus, struct table_symbol *symbol)
{
    if (focus)
        symbol_table_skip_to(table, *focus);
    return symbol_table_next(table, symbol);
}

/* With `focus`, only the symbols that hold it by their size, or that start there. */
static bool fill(struct symbol_index *index, const uint64_t *focus)
{
    struct symbol_table *tables = index->tables;
    bool is_full = tables[0].is_full || tables[1].is_full;
    index->symbols.count = index->ranges.ranges.count = 0;
    for (size_t i = 0; i < LENGTH_OF(index->tables); i++) {
        tables[i].position = 0;
        tables[i].source_file = NULL;
    }
    for (struct table_symbol symbol;
         next_symbol(&tables[0], focus, &symbol) || next_symbol(&tables[1], focus, &symbol);) {
        if (focus && *focus - symbol.address >= GREATER(symbol.size, 1))
            continue;
        if (!symbol.code_end)
            continue;
        bool is_code = symbol_kind_is_code(symbol.kind);
        /* Without the full table, what follows a size-less symbol may be any function that was stripped. */
        uint64_t end = !is_code      ? symbol.address
                       : symbol.size ? symbol.address + symbol.size
                       : is_full     ? symbol.code_end
                                     : symbol.address + 1;
        struct code_symbol kept = {is_code ? symbol.name : NULL, symbol.source_file, symbol.is_local, symbol.size != 0};
        if (!symbol_index_add(index, symbol.address, end, 0, kept))
            return false;
    }
    if (!range_index_sort(&index->ranges))
        return false;
    bound_sizeless(index);
    return range_index_finish(&index->ranges);
}

bool symbol_index_build(struct symbol_index *index, const struct elf_file *file, const struct elf_file *rest,
                        struct warnings *warnings)
{
    open_tables(index, file, rest, warnings);
    return fill(index, NULL);
}

/* A stack has a few frames in each module, and a scan for each costs far less than sorting all the symbols. A symbol
 * that holds the address by its size always wins over one with no size, which only the whole index can bound. */
bool symbol_index_prepare(struct symbol_index *index, const struct elf_file *file, const struct elf_file *rest,
                          uint64_t address, struct warnings *warnings)
{
    if (index->scans++ == 0)
        open_tables(index, file, rest, warnings);
    const struct symbol_table *tables = index->tables;
    if (index->scans <= MOST_SCANS && cpu_for_machine(tables[0].header.e_machine) &&
        tables[0].header.e_type != ET_REL && allocated(warnings, fill(index, &address)) &&
        (range_index_find(&index->ranges, address) || (!tables[0].is_full && !tables[1].is_full)))
        return false;
    allocated(warnings, fill(index, NULL));
    return true;
}

/* Of several names for one function, the one that its users know has the highest merit. */
static size_t merit(const struct code_symbol *symbol, const char *favourite)
{
    size_t underscores = strspn(symbol->name, "_");
    size_t plainness = MAX_UNDERSCORES - LESSER(underscores, (size_t)MAX_UNDERSCORES);
    size_t publicity = symbol->is_local ? plainness : plainness + MAX_UNDERSCORES + 1;
    return 2 * publicity + (favourite && strcmp(symbol->name, favourite) == 0);
}

const struct code_symbol *symbol_index_find(const struct symbol_index *index, uint64_t address, const char *favourite,
                                            uint64_t *start)
{
    const struct span *span = range_index_find(&index->ranges, address);
    if (!span)
        return NULL;
    const struct range *found = range_of(&index->ranges, span);
    *start = found->start;
    const struct code_symbol *best = &index->symbols.items[span->item];
    size_t later = index->ranges.ranges.count - span->range;
    for (size_t i = 1; i < LESSER(later, (size_t)MAX_ALIASES) && found[i].start == found->start; i++) {
        const struct code_symbol *alias = &index->symbols.items[found[i].item];
        if (found[i].end > address && found[i].rank == found->rank && merit(alias, favourite) > merit(best, favourite))
            best = alias;
    }
    return best;
}

void symbol_index_free(struct symbol_index *index)
{
    for (size_t i = 0; i < LENGTH_OF(index->tables); i++)
        symbol_table_close(&index->tables[i]);
    range_index_free(&index->ranges);
    free(index->symbols.items);
    *index = (struct symbol_index){0};
}
