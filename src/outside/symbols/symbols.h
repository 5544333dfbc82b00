/* What the rest of grapnel needs of a file's symbols, beyond the public API. */
#pragma once

#include "outside/support/arena.h"
#include "outside/symbols/elf_file.h"

#include <grapnel/symbols.h>

/* Takes `file`, which may be closed if the module has gone; its debug file may still be found by `build_id`.
 * GRAPNEL_NOT_FOUND if there is neither. */
enum grapnel_status symbols_from_file(struct elf_file *file, const char *path, const struct build_id *build_id,
                                      struct grapnel_symbols **symbols, struct grapnel_error *error);

/* Whether the names come from a debug package, which another machine may not have. */
bool symbols_are_from_package(const struct grapnel_symbols *symbols);
/* The name that `address` would have without that package, or NULL. */
const char *symbols_name_without_package(struct grapnel_symbols *symbols, uint64_t address);

/* Where a module's files are. Strings are copied, and either of the last two may be NULL. */
struct module_place {
    const char *path; /* as the target knows it */
    const char *root; /* a sysroot, or /proc/PID/root */
    const char *debug_directory;
};

/* symbols_from_file, for a module that need not be this machine's. */
enum grapnel_status symbols_from_place(struct elf_file *file, struct module_place place,
                                       const struct build_id *build_id, struct grapnel_symbols **symbols,
                                       struct grapnel_error *error);

/* Adds a warning if the debug link led nowhere. It is not the default: most of a system's libraries would earn one. */
bool symbols_warn_of_missing_debug_file(struct grapnel_symbols *symbols);

/* Each is closed if there is none. They last as long as the handle. */
const struct elf_file *symbols_file(const struct grapnel_symbols *symbols);
const struct elf_file *symbols_debug_file(const struct grapnel_symbols *symbols);

/* Names things as addr2line does: a clone has its function's name, and the symbol table may give the file. */
#define SYMBOLS_AS_ADDR2LINE 8U

/* grapnel_symbols_lookup, for a stream of addresses: it remembers none, and the locations are put in `arena`. Their
 * strings still last as long as the handle. */
enum grapnel_status symbols_locate(struct grapnel_symbols *symbols, uint64_t address, unsigned flags,
                                   struct arena *arena, const struct grapnel_location **location,
                                   struct grapnel_error *error);

/* Names the variable that holds `address`, if any does. The location lasts as long as the handle. */
enum grapnel_status symbols_variable_at(struct grapnel_symbols *symbols, uint64_t address,
                                        const struct grapnel_location **location, struct grapnel_error *error);

/* The address of a symbol, by its name in the file. A global one wins. GRAPNEL_NOT_FOUND if there is none. */
enum grapnel_status symbols_address_of(struct grapnel_symbols *symbols, const char *name, uint64_t *address,
                                       struct grapnel_error *error);
/* The same, but also by a name as a search prints it. GRAPNEL_INVALID_ARGUMENT if that has several addresses. */
enum grapnel_status symbols_address_of_typed(struct grapnel_symbols *symbols, const char *name, uint64_t *address,
                                             struct grapnel_error *error);
/* Where a section lies, in the addresses that look-ups take. */
enum grapnel_status symbols_section(const struct grapnel_symbols *symbols, const char *name, uint64_t *address,
                                    uint64_t *size, struct grapnel_error *error);

/* Each section of an object file starts at 0, but look-ups take addresses in which they follow one another. These
 * convert. As in addr2line, a bare offset is in the first section of code that is long enough; false if none is. */
bool symbols_address_in_object(const struct grapnel_symbols *symbols, uint64_t offset, uint64_t *address);
uint64_t symbols_offset_in_object(const struct grapnel_symbols *symbols, uint64_t address);
