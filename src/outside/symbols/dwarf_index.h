/* Finds the line, the function and the inlined calls at an address, through libdw. libdw's own look-ups need
 * .debug_aranges, which clang does not write, and search a unit from its top each time; so units are indexed here,
 * and a unit's functions when it is first needed. */
#pragma once

#include "outside/support/arena.h"
#include "outside/symbols/elf_file.h"

#include <grapnel/symbols.h>

struct dwarf_index;

/* `*index` is NULL if the file has no DWARF that can be read. Borrows `file` until the index is freed. */
enum grapnel_status dwarf_index_build(const struct elf_file *file, struct dwarf_index **index,
                                      struct grapnel_error *error);

/* Fills in `symbol`, `file` and `line` of `outermost`, puts the calls inlined there in front of it, and returns the
 * innermost. `*function_start` is left alone if no function is known. NULL when out of memory. */
struct grapnel_location *dwarf_index_locate(struct dwarf_index *index, uint64_t address, struct arena *arena,
                                            struct grapnel_location *outermost, uint64_t *function_start);

void dwarf_index_free(struct dwarf_index *index);
