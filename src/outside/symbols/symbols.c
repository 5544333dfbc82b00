/* Puts a file, its debug file, their symbol tables and their DWARF together into names. */
#include "outside/symbols/symbols.h"

#include "core/base/error.h"
#include "outside/support/files.h"
#include "outside/support/table.h"
#include "outside/symbols/debug_search.h"
#include "outside/symbols/demangle.h"
#include "outside/symbols/dwarf_index.h"
#include "outside/symbols/symbol_index.h"

struct grapnel_symbols {
    struct elf_file file, debug;
    enum debug_origin origin;
    struct symbol_index own_symbols, debug_symbols;
    struct dwarf_index *dwarf;
    struct arena arena;
    struct table locations[2]; /* by address: of instructions, and of returns */
};

static enum grapnel_status load(struct grapnel_symbols *symbols, const char *path, const struct build_id *build_id,
                                struct grapnel_error *error)
{
    if (!elf_file_has_dwarf(&symbols->file))
        symbols->origin = debug_file_find(&symbols->file, path, build_id, &symbols->debug);
    if (!symbols->file.elf && !symbols->debug.elf)
        return FAIL(error, GRAPNEL_NOT_FOUND, "cannot read ", path, ", and it has no debug file");
    TRY(symbol_index_build(&symbols->file, &symbols->own_symbols, error));
    TRY(symbol_index_build(&symbols->debug, &symbols->debug_symbols, error));
    TRY(dwarf_index_build(symbols->debug.elf ? &symbols->debug : &symbols->file, &symbols->dwarf, error));
    elf_file_close_descriptor(&symbols->file);
    elf_file_close_descriptor(&symbols->debug);
    return GRAPNEL_OK;
}

enum grapnel_status symbols_from_file(struct elf_file *file, const char *path, const struct build_id *build_id,
                                      struct grapnel_symbols **symbols, struct grapnel_error *error)
{
    *symbols = calloc(1, sizeof **symbols);
    if (!*symbols) {
        elf_file_close(file);
        return FAIL_NO_MEMORY(error);
    }
    (*symbols)->file = *file;
    enum grapnel_status status = load(*symbols, path, build_id, error);
    if (status != GRAPNEL_OK) {
        grapnel_symbols_close(*symbols);
        *symbols = NULL;
    }
    return status;
}

enum grapnel_status grapnel_symbols_open(const char *path, struct grapnel_symbols **symbols,
                                         struct grapnel_error *error)
{
    if (!path || !symbols)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "cannot open symbols: an argument is NULL");
    *symbols = NULL;
    struct elf_file file;
    TRY(elf_file_adopt(&file, file_open_regular(path), path, error));
    return symbols_from_file(&file, path, &file.build_id, symbols, error);
}

static struct grapnel_location *locate(struct grapnel_symbols *symbols, uint64_t address, bool is_return)
{
    uint64_t inside = address - is_return;
    uint64_t start = address;
    struct grapnel_location *outermost = arena_allocate(&symbols->arena, sizeof *outermost);
    struct grapnel_location *innermost = outermost;
    if (outermost && symbols->dwarf)
        innermost = dwarf_index_locate(symbols->dwarf, inside, &symbols->arena, outermost, &start);
    if (!innermost)
        return NULL;

    /* A symbol is preferred: it is the public name among aliases, and DWARF gives no scope to a local C++ function. */
    const char *symbol = symbol_index_find(&symbols->own_symbols, inside, &start);
    symbol = symbol ? symbol : symbol_index_find(&symbols->debug_symbols, inside, &start);
    outermost->symbol = symbol ? symbol : outermost->symbol;
    outermost->function_offset = outermost->symbol ? address - start : 0;
    for (struct grapnel_location *at = innermost; at; at = (struct grapnel_location *)at->outer)
        if (at->symbol && !(at->function = demangle_function(&symbols->arena, at->symbol)))
            return NULL;
    return innermost;
}

enum grapnel_status grapnel_symbols_lookup(struct grapnel_symbols *symbols, uint64_t address, unsigned flags,
                                           const struct grapnel_location **location, struct grapnel_error *error)
{
    if (!symbols || !location || (flags & ~GRAPNEL_RETURN_ADDRESS))
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT,
                    "cannot look up an address: an argument is NULL, or a flag unknown");
    bool is_return = flags & GRAPNEL_RETURN_ADDRESS;
    struct table *known = &symbols->locations[is_return];
    *location = table_find(known, address);
    if (!*location)
        *location = table_add(known, address, locate(symbols, address, is_return));
    return *location ? GRAPNEL_OK : FAIL_NO_MEMORY(error);
}

bool symbols_are_from_package(const struct grapnel_symbols *symbols)
{
    return symbols->origin == DEBUG_FROM_PACKAGE;
}

const char *symbols_name_without_package(struct grapnel_symbols *symbols, uint64_t address)
{
    uint64_t start = 0;
    const char *symbol = symbol_index_find(&symbols->own_symbols, address, &start);
    return symbol ? demangle_function(&symbols->arena, symbol) : NULL;
}

void grapnel_symbols_close(struct grapnel_symbols *symbols)
{
    if (!symbols)
        return;
    for (size_t i = 0; i < LENGTH_OF(symbols->locations); i++)
        table_free(&symbols->locations[i], NULL);
    arena_free(&symbols->arena);
    dwarf_index_free(symbols->dwarf);
    symbol_index_free(&symbols->own_symbols);
    symbol_index_free(&symbols->debug_symbols);
    elf_file_close(&symbols->file);
    elf_file_close(&symbols->debug);
    free(symbols);
}
