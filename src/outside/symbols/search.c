/* Finds a module's symbols by pattern or by name, and its variables by address. */
#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/base/macros.h"
#include "outside/symbols/demangle.h"
#include "outside/symbols/function_pattern.h"
#include "outside/symbols/handle.h"

enum {
    MAX_SIGNATURE = 16384
};

/* Every symbol of a module, each once. */
struct walk {
    struct grapnel_symbols *symbols;
    struct symbol_table tables[2]; /* MiniDebugInfo leaves out what the dynamic table has */
    size_t next_generated;
};

static struct walk walk_start(struct grapnel_symbols *symbols)
{
    const struct elf_file *files = symbols->files;
    bool is_debug_file_fuller =
        !elf_file_section(&files[SOURCE_MODULE], SHT_SYMTAB) && elf_file_section(&files[SOURCE_DEBUG_FILE], SHT_SYMTAB);
    return (struct walk){
        .symbols = symbols,
        .tables = {
            symbol_table_open(&files[is_debug_file_fuller ? SOURCE_DEBUG_FILE : SOURCE_MODULE], &symbols->warnings),
            symbol_table_open(&files[SOURCE_MINI_DEBUG_INFO], &symbols->warnings),
        }};
}

static bool walk_next(struct walk *walk, struct table_symbol *symbol)
{
    if (!walk->symbols->is_perf_map)
        return symbol_table_next(&walk->tables[0], symbol) || symbol_table_next(&walk->tables[1], symbol);
    const struct symbol_index *map = &walk->symbols->indexes[SOURCE_MODULE];
    if (walk->next_generated == map->ranges.ranges.count)
        return false;
    const struct range *range = &map->ranges.ranges.items[walk->next_generated++];
    *symbol = (struct table_symbol){
        .name = map->symbols.items[range->item].name, .address = range->start, .size = range->end - range->start};
    return true;
}

static void walk_end(struct walk *walk)
{
    for (size_t i = 0; i < LENGTH_OF(walk->tables); i++)
        symbol_table_close(&walk->tables[i]);
}

static uint64_t user_address(const struct grapnel_symbols *symbols, const struct table_symbol *symbol)
{
    return symbol->address - (symbol->kind == GRAPNEL_SYMBOL_ABSOLUTE ? 0 : symbols->bias);
}

struct matches {
    VECTOR(struct grapnel_symbol) list;
    struct arena names, scratch;
};

static void matches_free(struct matches *matches)
{
    free(matches->list.items);
    arena_free(&matches->names);
    arena_free(&matches->scratch);
}

static bool collect(struct walk *walk, const struct function_pattern *pattern, unsigned flags, struct matches *matches)
{
    for (struct table_symbol found; walk_next(walk, &found);) {
        if ((flags & GRAPNEL_SEARCH_FUNCTIONS) && !symbol_kind_is_code(found.kind))
            continue;
        arena_clear(&matches->scratch);
        struct grapnel_symbol match = {
            .name = walk->symbols->is_perf_map ? found.name : demangle_function(&matches->scratch, found.name),
            .symbol = found.name,
            .address = found.section && found.kind == GRAPNEL_SYMBOL_THREAD_LOCAL ? found.section_offset
                                                                                  : user_address(walk->symbols, &found),
            .size = found.size,
            .kind = found.kind,
            .is_local = found.is_local,
            .section = found.section,
            .section_offset = found.section_offset,
        };
        if (!match.name)
            return false;
        if (!function_pattern_matches(pattern, match.symbol, match.name))
            continue;
        match.name = arena_string(&matches->names, match.name, SIZE_MAX);
        if (!match.name || !VECTOR_ADD(&matches->list, match))
            return false;
    }
    return true;
}

static int compare_matches(const void *left, const void *right)
{
    const struct grapnel_symbol *a = left;
    const struct grapnel_symbol *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address) : strcmp(a->symbol, b->symbol);
}

/* A C++ name spells its parameters with their scopes, which DWARF would not. */
static const char *signature_of(struct grapnel_symbols *symbols, const struct grapnel_symbol *match,
                                struct arena *arena)
{
    if (text_after(match->symbol, "_Z") && !symbols->is_perf_map) {
        const char *full = demangle_in_full(arena, match->symbol);
        if (!allocated(&symbols->warnings, full) || strcmp(full, match->name) != 0)
            return full;
    }
    char signature[MAX_SIGNATURE];
    struct text text = TEXT_IN(signature);
    text_add(&text, match->name);
    struct dwarf_index *dwarf = handle_dwarf(symbols);
    if (!dwarf || !dwarf_index_parameters(dwarf, match->address + symbols->bias, &text))
        return NULL;
    const char *copy = arena_string(arena, signature, text.length);
    allocated(&symbols->warnings, copy);
    return copy;
}

enum grapnel_status grapnel_symbols_search(struct grapnel_symbols *symbols, const char *pattern, unsigned flags,
                                           grapnel_symbol_visitor *visit, void *context, struct grapnel_error *error)
{
    if (!symbols || !pattern || !visit || (flags & ~(GRAPNEL_SEARCH_FUNCTIONS | GRAPNEL_SEARCH_SIGNATURES)))
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "cannot search symbols: an argument is NULL, or a flag unknown");
    CLEANUP(function_pattern_free) struct function_pattern compiled;
    TRY(function_pattern_compile(&compiled, pattern, error));
    if (!function_pattern_allows_module(&compiled, symbols->path))
        return GRAPNEL_OK;

    CLEANUP(walk_end) struct walk walk = walk_start(symbols);
    CLEANUP(matches_free) struct matches matches = {0};
    if (!collect(&walk, &compiled, flags, &matches))
        return FAIL_NO_MEMORY(error);
    VECTOR_SORT(&matches.list, compare_matches);
    VECTOR_FOR_EACH (match, &matches.list) {
        arena_clear(&matches.scratch);
        if ((flags & GRAPNEL_SEARCH_SIGNATURES) && match->kind == GRAPNEL_SYMBOL_FUNCTION)
            match->signature = signature_of(symbols, match, &matches.scratch);
        if (!visit(match, context))
            break;
    }
    return handle_status(symbols, error);
}

/* They come in order. The first with a size wins, and otherwise the last. */
static bool add_variable(const struct grapnel_symbol *symbol, void *context)
{
    struct grapnel_symbols *symbols = context;
    if (symbol->kind != GRAPNEL_SYMBOL_DATA)
        return true;
    uint32_t number = (uint32_t)symbols->variables.symbols.count;
    struct code_symbol kept = {.name = arena_string(&symbols->arena, symbol->name, SIZE_MAX)};
    return allocated(&symbols->warnings,
                     kept.name && symbol_index_add(&symbols->variables, symbol->address,
                                                   symbol->address + GREATER(symbol->size, 1U),
                                                   symbol->size ? UINT32_MAX - number : number, kept));
}

enum grapnel_status symbols_variable_at(struct grapnel_symbols *symbols, uint64_t address,
                                        const struct grapnel_location **location, struct grapnel_error *error)
{
    if (!symbols->has_variables) {
        symbols->has_variables = true;
        allocated(&symbols->warnings,
                  grapnel_symbols_search(symbols, "*", 0, add_variable, symbols, NULL) == GRAPNEL_OK &&
                      range_index_finish(&symbols->variables.ranges));
    }
    TRY(handle_status(symbols, error));
    uint64_t start = 0;
    const struct code_symbol *variable = symbol_index_find(&symbols->variables, address, NULL, &start);
    if (!variable)
        return GRAPNEL_OK;
    struct grapnel_location *named = arena_allocate(&symbols->arena, sizeof *named);
    if (!named)
        return FAIL_NO_MEMORY(error);
    *named = (struct grapnel_location){
        .function = variable->name, .symbol = variable->name, .function_offset = address - start};
    *location = named;
    return GRAPNEL_OK;
}

struct named_address {
    uint64_t address;
    int merit;
};

static uint64_t hash_name(const char *name)
{
    return hash_bytes(name, strcspn(name, "@"), 0);
}

static bool index_names(struct grapnel_symbols *symbols)
{
    CLEANUP(walk_end) struct walk walk = walk_start(symbols);
    for (struct table_symbol symbol; walk_next(&walk, &symbol);) {
        uint64_t key = hash_name(symbol.name);
        struct named_address *known = table_find(&symbols->addresses, key);
        if (!known && !(known = table_add(&symbols->addresses, key, arena_allocate(&symbols->arena, sizeof *known))))
            return false;
        int merit = strstr(symbol.name, "@@") ? 3 : symbol.is_local ? 1 : 2;
        if (merit > known->merit)
            *known = (struct named_address){user_address(symbols, &symbol), merit};
    }
    return true;
}

enum grapnel_status symbols_address_of(struct grapnel_symbols *symbols, const char *name, uint64_t *address,
                                       struct grapnel_error *error)
{
    if (!symbols->addresses.count)
        allocated(&symbols->warnings, index_names(symbols));
    TRY(handle_status(symbols, error));
    const struct named_address *known = table_find(&symbols->addresses, hash_name(name));
    if (!known)
        return FAIL(error, GRAPNEL_NOT_FOUND, symbols->path, " has no symbol '", name, "'");
    *address = known->address;
    return GRAPNEL_OK;
}

struct demangled_address {
    uint64_t address;
    const char *symbol, *rival; /* the second has the same name at another address */
    bool omits_parameters;      /* which tell C++ functions apart */
};

static bool add_demangled(struct grapnel_symbols *symbols, const char *name, const struct table_symbol *symbol,
                          bool omits_parameters)
{
    uint64_t address = user_address(symbols, symbol);
    struct demangled_address *known = table_find(&symbols->demangled_addresses, hash_name(name));
    if (known && (known->rival || known->address == address))
        return true;
    const char *copy = arena_string(&symbols->arena, symbol->name, SIZE_MAX);
    if (known)
        return (known->rival = copy) != NULL;
    known = table_add(&symbols->demangled_addresses, hash_name(name), arena_allocate(&symbols->arena, sizeof *known));
    if (known)
        *known = (struct demangled_address){address, copy, NULL, omits_parameters};
    return known && copy;
}

static bool index_demangled_names(struct grapnel_symbols *symbols)
{
    CLEANUP(walk_end) struct walk walk = walk_start(symbols);
    CLEANUP(arena_free) struct arena scratch = {0};
    for (struct table_symbol symbol; walk_next(&walk, &symbol); arena_clear(&scratch)) {
        const char *full = demangle_in_full(&scratch, symbol.name);
        const char *plain = demangle_function(&scratch, symbol.name);
        if (!full || !plain || !add_demangled(symbols, full, &symbol, false))
            return false;
        bool is_clone = strchr(symbol.name, '.');
        if (!is_clone && !add_demangled(symbols, plain, &symbol, true))
            return false;
    }
    return true;
}

enum grapnel_status symbols_address_of_typed(struct grapnel_symbols *symbols, const char *name, uint64_t *address,
                                             struct grapnel_error *error)
{
    enum grapnel_status status = symbols_address_of(symbols, name, address, error);
    if (status != GRAPNEL_NOT_FOUND)
        return status;
    if (!symbols->demangled_addresses.count && !allocated(&symbols->warnings, index_demangled_names(symbols)))
        return FAIL_NO_MEMORY(error);
    const struct demangled_address *known = table_find(&symbols->demangled_addresses, hash_name(name));
    if (!known) { /* a C or Rust function's parameters are no part of its symbol */
        known = table_find(&symbols->demangled_addresses, hash_bytes(name, strcspn(name, "("), 0));
        if (!known || known->omits_parameters)
            return status;
    }
    if (known->rival)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "'", name, "' is the name of several symbols\n",
                    "give one of them, such as ", known->symbol, " or ", known->rival);
    *address = known->address;
    return GRAPNEL_OK;
}
