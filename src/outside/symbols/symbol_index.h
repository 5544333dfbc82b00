/* Finds the symbol that holds an address in one file. */
#pragma once

#include "outside/symbols/elf_file.h"
#include "outside/symbols/range_index.h"

struct symbol_index {
    struct range_index ranges;
    VECTOR(const char *) names;
};

/* From the full symbol table, or else the dynamic one. Borrows `file` until the index is freed. */
enum grapnel_status symbol_index_build(const struct elf_file *file, struct symbol_index *index,
                                       struct grapnel_error *error);
/* NULL if no symbol holds `address`. */
const char *symbol_index_find(const struct symbol_index *index, uint64_t address, uint64_t *start);
void symbol_index_free(struct symbol_index *index);
