/* The functions that a module's symbols show, in the order of their addresses. */
#pragma once

#include "outside/analysis/linked_file.h"

struct function_symbol {
    const char *name; /* the file's */
    uint64_t offset, size;
    unsigned rank; /* among the names of one address, the lowest is the most public */
    bool is_ifunc;
    int source; /* differs for each source file's static functions; 0 for any other */
};

typedef VECTOR(struct function_symbol) function_symbol_list;

/* Sorted by offset and rank. With `exports_only`, the full symbol table is not read. False when out of memory. */
bool module_functions_list(const struct linked_file *linked, bool exports_only, function_symbol_list *list);

/* The parts of that. A symbol that is not of code is left out. */
bool module_functions_add(const struct linked_file *linked, const char *name, const Elf64_Sym *symbol,
                          function_symbol_list *list);
void module_functions_sort(function_symbol_list *list);

/* Its name in a trace, in `arena` or borrowed. NULL when out of memory. */
const char *module_function_name(struct arena *arena, const char *symbol);
