/* Finds the line, the function and the inlined calls at an address. It reads only the units that are asked about. */
#pragma once

#include "core/base/text.h"
#include "outside/support/arena.h"
#include "outside/symbols/debug_search.h"

#include <grapnel/symbols.h>

struct dwarf_index;

/* Borrows `file`, `module_path` and what `search` points at. NULL when out of memory. Later problems, and running out
 * of memory, are told to the warnings of `search`. */
struct dwarf_index *dwarf_index_open(const struct elf_file *file, const char *module_path,
                                     const struct debug_search *search);

/* Fills in the symbol and the source of `outermost`, puts the calls inlined there in front of it, and returns the
 * innermost. Those come from `arena`; strings last as long as the index. `*function_start` is left alone if no function
 * is known. */
struct grapnel_location *dwarf_index_locate(struct dwarf_index *index, uint64_t address, struct arena *arena,
                                            struct grapnel_location *outermost, uint64_t *function_start);

/* See range_index_prefetch. */
void dwarf_index_prefetch(const struct dwarf_index *index, uint64_t address);

/* Adds the parameter list of the function that starts at `address` to `text`. False if it is not known. */
bool dwarf_index_parameters(struct dwarf_index *index, uint64_t address, struct text *text);

void dwarf_index_free(struct dwarf_index *index);
