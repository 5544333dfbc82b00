/* The symbols that the kernel keeps of itself or of a module, as /proc/kallsyms shows them. Starts zeroed. */
#pragma once

#include "outside/support/vector.h"
#include "outside/symbols/elf_file.h"

enum {
    MAX_KERNEL_SYMBOL = 512 /* with its end */
};

struct listed_symbol {
    uint64_t address;
    uint32_t size; /* 0 if it runs to the next one */
    uint32_t name; /* in `names` */
    char type;     /* as nm prints it */
};

struct symbol_list {
    VECTOR(struct listed_symbol) symbols;
    VECTOR(char) names;
};

/* False when out of memory, or when the names have outgrown any kernel's. */
bool symbol_list_add(struct symbol_list *list, struct listed_symbol symbol, const char *name, size_t length);
/* 0 if there is none. */
uint64_t symbol_list_address_of(const struct symbol_list *list, const char *name);
/* An ELF file in memory that holds only these symbols, less `bias`, so that they are searched and looked up as any
 * file's are. */
enum grapnel_status symbol_list_to_elf(const struct symbol_list *list, uint64_t bias, const char *path,
                                       struct elf_file *file, struct grapnel_error *error);
void symbol_list_free(struct symbol_list *list);
