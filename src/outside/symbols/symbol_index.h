/* Finds the symbol that holds an address, in a file's symbol table or a perf map. Starts zeroed. */
#pragma once

#include "outside/symbols/range_index.h"
#include "outside/symbols/symbol_table.h"

struct code_symbol {
    const char *name; /* NULL for data among the code, which only ends the symbol before it */
    const char *source_file;
    bool is_local, has_size;
};

struct symbol_index {
    struct symbol_table tables[2];
    struct range_index ranges;
    VECTOR(struct code_symbol) symbols;
    unsigned scans;
};

/* `rest`, unless NULL, has the symbols that `file` lacks, as MiniDebugInfo does. Borrows both until the index is freed.
 * These two give false when out of memory. */
bool symbol_index_build(struct symbol_index *index, const struct elf_file *file, const struct elf_file *rest,
                        struct warnings *warnings);
/* Instead: makes it right for `address`, and if that is cheaper for no other. Call it before each look-up until it
 * gives true, which means that the index is whole. */
bool symbol_index_prepare(struct symbol_index *index, const struct elf_file *file, const struct elf_file *rest,
                          uint64_t address, struct warnings *warnings);
/* For symbols from elsewhere; then finish `ranges`. */
bool symbol_index_add(struct symbol_index *index, uint64_t start, uint64_t end, uint32_t rank,
                      struct code_symbol symbol);

/* NULL if no symbol holds `address`. Of aliases it gives the most public, and of those `favourite`, unless NULL. */
const struct code_symbol *symbol_index_find(const struct symbol_index *index, uint64_t address, const char *favourite,
                                            uint64_t *start);
void symbol_index_free(struct symbol_index *index);
