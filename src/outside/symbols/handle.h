/* What is behind struct grapnel_symbols: open.c fills it, and lookup.c and search.c ask it. */
#pragma once

#include "outside/support/table.h"
#include "outside/symbols/dwarf/index.h"
#include "outside/symbols/symbol_index.h"
#include "outside/symbols/symbols.h"

/* In the order in which their symbols are preferred. */
enum symbol_source {
    SOURCE_MODULE,
    SOURCE_DEBUG_FILE,
    SOURCE_MINI_DEBUG_INFO,
    SOURCE_COUNT,
    INDEX_COUNT = SOURCE_MINI_DEBUG_INFO /* whose symbols are indexed with the module's */
};

enum {
    PUBLIC_LOOKUP_FLAGS = GRAPNEL_RETURN_ADDRESS | GRAPNEL_RAW_NAMES | GRAPNEL_SYMBOLS_ONLY
};

struct grapnel_symbols {
    const char *path;
    struct debug_search search;
    enum debug_origin origin;
    bool is_perf_map;
    uint64_t bias; /* where libdwfl put an object file's first code, which its users count from 0 */
    struct elf_file files[SOURCE_COUNT];

    /* Each is made when it is first needed. */
    struct symbol_index indexes[INDEX_COUNT];
    bool is_indexed[INDEX_COUNT];
    const struct elf_file *dwarf_file; /* NULL if none has DWARF */
    struct dwarf_index *dwarf;
    struct table locations[PUBLIC_LOOKUP_FLAGS + 1]; /* by flags, and then by address */
    struct table functions;                          /* demangled names, by the pointer to their symbol */
    struct table addresses, demangled_addresses;     /* by the hash of a name */
    struct symbol_index variables;
    bool has_variables;

    struct warnings warnings;
    struct arena arena;
};

/* NULL if there is no DWARF. */
struct dwarf_index *handle_dwarf(struct grapnel_symbols *symbols);
/* Fails once memory has run out, since an index may have been left incomplete. */
enum grapnel_status handle_status(const struct grapnel_symbols *symbols, struct grapnel_error *error);
