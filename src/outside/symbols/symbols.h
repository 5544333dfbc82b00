/* What the rest of grapnel needs of a file's symbols, beyond the public API. */
#pragma once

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
