#include "outside/analysis/trace/module_functions.h"

#include "core/base/macros.h"
#include "outside/symbols/demangle.h"

bool module_functions_add(const struct linked_file *linked, const char *name, const Elf64_Sym *symbol,
                          function_symbol_list *list)
{
    /* Assembly may give a function a size and no type. */
    bool is_untyped = ELF64_ST_TYPE(symbol->st_info) == STT_NOTYPE && symbol->st_size && symbol->st_shndx != SHN_UNDEF;
    const Elf64_Phdr *segment =
        is_function_symbol(symbol) || is_untyped ? image_segment_at(&linked->laid_out.image, symbol->st_value) : NULL;
    if (!segment || !(segment->p_flags & PF_X) || !name[0])
        return true;
    unsigned rank = (ELF64_ST_BIND(symbol->st_info) == STB_LOCAL ? 1U << 24 : 0) |
                    (unsigned)LESSER(strspn(name, "_"), 7U) << 20 | (unsigned)LESSER(strlen(name), 1U << 19);
    return VECTOR_ADD(list, (struct function_symbol){name, symbol->st_value, symbol->st_size, rank,
                                                     ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC, 0});
}

static int compare_symbols(const void *left, const void *right)
{
    const struct function_symbol *a = left;
    const struct function_symbol *b = right;
    return a->offset != b->offset ? COMPARE(a->offset, b->offset)
           : a->rank != b->rank   ? COMPARE(a->rank, b->rank)
                                  : strcmp(a->name, b->name);
}

void module_functions_sort(function_symbol_list *list)
{
    VECTOR_SORT(list, compare_symbols);
}

static bool add_symbol_table(const struct linked_file *linked, function_symbol_list *list)
{
    int source = 0;
    int previous = 0;
    for (struct symbol_walk walk = {.linked = linked}; symbol_walk_next(&walk); previous = walk.index) {
        /* The walk passes over only the symbols that begin a source file. */
        source = walk.index == previous + 1 ? source : walk.index;
        size_t count = list->count;
        if (!strchr(walk.name, '@') && !module_functions_add(linked, walk.name, &walk.symbol, list))
            return false;
        if (list->count > count && walk.is_static)
            list->items[count].source = source;
    }
    return true;
}

bool module_functions_list(const struct linked_file *linked, bool exports_only, function_symbol_list *list)
{
    if (!exports_only && !add_symbol_table(linked, list))
        return false;
    uint32_t count = dynamic_symbol_count(&linked->dynamic);
    struct dynamic_symbol symbol;
    for (uint32_t i = 1; i < count && dynamic_symbol_at(&linked->dynamic, i, &symbol); i++)
        if (!module_functions_add(linked, dynamic_string(&linked->dynamic, symbol.entry.st_name), &symbol.entry, list))
            return false;
    module_functions_sort(list);
    return true;
}

/* A clone stands for the whole function, but a part that gcc split off is called by it. */
const char *module_function_name(struct arena *arena, const char *symbol)
{
    if (symbol[0] != '_' && !strchr(symbol, '.'))
        return symbol;
    const char *name = demangle_function(arena, symbol);
    return name && strstr(symbol, ".part.") ? arena_print(arena, "%s.part", name) : name;
}
