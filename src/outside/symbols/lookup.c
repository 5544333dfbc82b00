/* Puts a module's symbol tables and its DWARF together into the names of an address. */
#include "core/base/error.h"
#include "outside/support/shortage.h"
#include "outside/symbols/demangle.h"
#include "outside/symbols/handle.h"

/* Asks the first `source_count` tables in turn. */
static const struct code_symbol *find_symbol(struct grapnel_symbols *symbols, size_t source_count, uint64_t address,
                                             const char *favourite, uint64_t *start)
{
    const struct code_symbol *symbol = NULL;
    for (size_t i = 0; i < source_count && !symbol; i++) {
        const struct elf_file *rest = i == SOURCE_MODULE ? &symbols->files[SOURCE_MINI_DEBUG_INFO] : NULL;
        if (!symbols->is_indexed[i])
            symbols->is_indexed[i] =
                symbol_index_prepare(&symbols->indexes[i], &symbols->files[i], rest, address, &symbols->warnings);
        symbol = symbol_index_find(&symbols->indexes[i], address, favourite, start);
    }
    return symbol;
}

static const char *function_of(struct grapnel_symbols *symbols, const char *symbol)
{
    const char *function = table_find(&symbols->functions, (uintptr_t)symbol);
    if (!function)
        function =
            table_add(&symbols->functions, (uintptr_t)symbol, (char *)demangle_function(&symbols->arena, symbol));
    allocated(&symbols->warnings, function);
    return function;
}

/* A symbol is preferred: it is the public name among aliases, and DWARF gives no scope to a local C++ function. */
static void apply_symbol(const struct code_symbol *symbol, unsigned flags, struct grapnel_location *outermost)
{
    bool is_as_addr2line = flags & SYMBOLS_AS_ADDR2LINE;
    const char *suffix = is_as_addr2line && outermost->symbol ? strchr(symbol->name, '.') : NULL;
    if (suffix)
        suffix = text_after(symbol->name, outermost->symbol);
    if (is_as_addr2line && !outermost->file && !outermost->symbol)
        outermost->file = symbol->source_file;
    if (!suffix || *suffix != '.')
        outermost->symbol = symbol->name;
}

/* Once the indexes are built, a look-up mostly waits for memory. */
static void prefetch(const struct grapnel_symbols *symbols, uint64_t address)
{
    if (symbols->dwarf)
        dwarf_index_prefetch(symbols->dwarf, address + symbols->bias);
    for (size_t i = 0; i < INDEX_COUNT; i++)
        range_index_prefetch(&symbols->indexes[i].ranges, address + symbols->bias);
}

static enum grapnel_status locate(struct grapnel_symbols *symbols, uint64_t address, unsigned flags,
                                  struct arena *arena, const struct grapnel_location **location,
                                  struct grapnel_error *error)
{
    address += symbols->bias;
    uint64_t inside = address - ((flags & GRAPNEL_RETURN_ADDRESS) != 0);
    uint64_t start = address;
    struct grapnel_location *outermost = arena_allocate(arena, sizeof *outermost);
    if (!outermost)
        return FAIL_NO_MEMORY(error);
    uint64_t mark = shortage_mark();
    struct dwarf_index *dwarf = flags & GRAPNEL_SYMBOLS_ONLY ? NULL : handle_dwarf(symbols);
    struct grapnel_location *innermost =
        dwarf ? dwarf_index_locate(dwarf, inside, arena, outermost, &start) : outermost;

    uint64_t symbol_start = 0;
    const struct code_symbol *symbol = find_symbol(symbols, INDEX_COUNT, inside, outermost->symbol, &symbol_start);
    /* A symbol with no size runs on through functions whose own were stripped, unless DWARF knows better. */
    if (symbol && (symbol->has_size || !outermost->symbol || symbol_start >= start)) {
        apply_symbol(symbol, flags, outermost);
        start = symbol_start;
    }
    outermost->function_offset = outermost->symbol ? address - start : 0;
    bool is_raw = (flags & GRAPNEL_RAW_NAMES) || symbols->is_perf_map;
    for (struct grapnel_location *at = innermost; at; at = (struct grapnel_location *)at->outer)
        at->function = is_raw || !at->symbol ? at->symbol : function_of(symbols, at->symbol);
    *location = innermost;
    shortage_keep(&symbols->warnings.shortage, mark);
    return handle_status(symbols, error);
}

enum grapnel_status symbols_locate(struct grapnel_symbols *symbols, uint64_t address, unsigned flags,
                                   struct arena *arena, const struct grapnel_location **location,
                                   struct grapnel_error *error)
{
    prefetch(symbols, address);
    return locate(symbols, address, flags, arena, location, error);
}

enum grapnel_status grapnel_symbols_lookup(struct grapnel_symbols *symbols, uint64_t address, unsigned flags,
                                           const struct grapnel_location **location, struct grapnel_error *error)
{
    if (!symbols || !location || flags > PUBLIC_LOOKUP_FLAGS)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT,
                    "cannot look up an address: an argument is NULL, or a flag unknown");
    struct table *known = &symbols->locations[flags];
    table_prefetch(known, address);
    prefetch(symbols, address);
    if ((*location = table_find(known, address)))
        return GRAPNEL_OK;
    TRY(locate(symbols, address, flags, &symbols->arena, location, error));
    return table_add(known, address, (void *)*location) ? GRAPNEL_OK : FAIL_NO_MEMORY(error);
}

const char *symbols_name_without_package(struct grapnel_symbols *symbols, uint64_t address)
{
    uint64_t start = 0;
    const struct code_symbol *symbol = find_symbol(symbols, SOURCE_MODULE + 1, address, NULL, &start);
    return symbol ? function_of(symbols, symbol->name) : NULL;
}
