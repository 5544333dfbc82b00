/* The entries of a file's full symbol table, or else of its dynamic one. */
#pragma once

#include "outside/symbols/sections.h"

#include <grapnel/symbols.h>

struct symbol_table {
    Elf *elf;
    GElf_Ehdr header;
    Elf_Data *entries, *section_numbers;
    struct section names;
    bool is_full;

    /* Where symbol_table_next has got to. */
    int position;
    const char *source_file;
    size_t section_number;
    GElf_Shdr section;
};

struct table_symbol {
    const char *name;
    const char *source_file; /* which the table records for local symbols only */
    const char *section;     /* in an object file, and otherwise NULL */
    uint64_t address, size;
    uint64_t section_offset; /* in an object file */
    uint64_t code_end;       /* of its section; 0 unless that holds code */
    enum grapnel_symbol_kind kind;
    bool is_local;
};

/* Borrows `file`, which may be closed. Names last until the table is closed. */
struct symbol_table symbol_table_open(const struct elf_file *file, struct warnings *warnings);
/* Leaves out what is undefined, sections, mapping symbols and local labels. False at the end. */
bool symbol_table_next(struct symbol_table *table, struct table_symbol *symbol);
/* For symbol_table_next to pass over all that cannot hold `address`, at a few instructions each. Does nothing if the
 * table's addresses are not as it stores them. */
void symbol_table_skip_to(struct symbol_table *table, uint64_t address);
void symbol_table_close(struct symbol_table *table);

static inline bool symbol_kind_is_code(enum grapnel_symbol_kind kind)
{
    return kind == GRAPNEL_SYMBOL_FUNCTION || kind == GRAPNEL_SYMBOL_INDIRECT_FUNCTION;
}
