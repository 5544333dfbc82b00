/* A module's file, read as the loader would lay it out at address 0, with its symbol table if one can be found. */
#pragma once

#include "core/image/dynamic.h"
#include "outside/symbols/debug_search.h"
#include "outside/symbols/module_set.h"
#include "outside/target/file_image.h"

/* Must not move once it is open. */
struct linked_file {
    struct file_image laid_out;
    struct dynamic dynamic;
    struct elf_file file, debug;
    enum debug_origin origin;
};

/* Takes `fd`. GRAPNEL_UNSUPPORTED for another CPU's file. Close it also after a failure. */
enum grapnel_status linked_file_open(struct linked_file *linked, int fd, const char *path, struct grapnel_error *error);
void linked_file_find_debug(struct linked_file *linked, const char *path);
/* False if the file has gone, or is another build's by now. */
bool linked_file_open_module(struct linked_file *linked, const struct module *module, bool with_debug_file);
void linked_file_close(struct linked_file *linked);

bool linked_file_has_flag(const struct linked_file *linked, uint64_t tag, uint64_t flag);
/* And so cannot be loaded as a library. */
bool linked_file_is_program(const struct linked_file *linked);

static inline bool is_function_symbol(const Elf64_Sym *symbol)
{
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    return symbol->st_shndx != SHN_UNDEF && (type == STT_FUNC || type == STT_GNU_IFUNC);
}

/* Visits the full symbol table. Start with only `linked` set. */
struct symbol_walk {
    const struct linked_file *linked;
    Elf64_Sym symbol;
    const char *name;
    bool is_static; /* private to one source file, rather than hidden */

    Elf *elf;
    Elf_Data *data;
    size_t names;
    int index;
    bool is_in_source_file;
};

bool symbol_walk_next(struct symbol_walk *walk);
