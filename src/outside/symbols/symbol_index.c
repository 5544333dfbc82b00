#include "outside/symbols/symbol_index.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/text.h"

enum {
    RANK_SIZED = 1 << 8,
    RANK_PUBLIC = 1 << 7,
    MAX_UNDERSCORES = 7
};

/* Of several names for one function, the one that its users know. */
static uint32_t rank_of(const GElf_Sym *symbol, const char *name)
{
    size_t underscores = LESSER(strspn(name, "_"), (size_t)MAX_UNDERSCORES);
    return (symbol->st_size ? RANK_SIZED : 0) | (GELF_ST_BIND(symbol->st_info) != STB_LOCAL ? RANK_PUBLIC : 0) |
           (uint32_t)(MAX_UNDERSCORES - underscores);
}

/* The end of the code section that the symbol names something in; 0 if it names no code. */
static uint64_t code_section_end(Elf *elf, const GElf_Sym *symbol, const char *name)
{
    unsigned type = GELF_ST_TYPE(symbol->st_info);
    bool is_label = !name || !name[0] || (type == STT_NOTYPE && (name[0] == '$' || text_after(name, ".L")));
    GElf_Shdr section;
    if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) || is_label ||
        symbol->st_shndx == SHN_UNDEF || !gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section) ||
        !(section.sh_flags & SHF_EXECINSTR))
        return 0;
    return section.sh_addr + section.sh_size;
}

/* A symbol with no size runs to the next one, unless it is only a label inside a function. */
static void bound_sizeless(struct range_index *index)
{
    uint64_t sized_reach = 0;
    struct range *ranges = index->ranges.items;
    for (size_t i = 0, next = 0; i < index->ranges.count; i++) {
        for (; next < index->ranges.count && ranges[next].start <= ranges[i].start; next++)
            if (ranges[next].rank & RANK_SIZED)
                sized_reach = GREATER(sized_reach, ranges[next].end);
        if (ranges[i].rank & RANK_SIZED)
            continue;
        if (sized_reach > ranges[i].start)
            ranges[i].end = ranges[i].start;
        else if (next < index->ranges.count)
            ranges[i].end = LESSER(ranges[i].end, ranges[next].start);
    }
}

enum grapnel_status symbol_index_build(const struct elf_file *file, struct symbol_index *index,
                                       struct grapnel_error *error)
{
    Elf_Scn *full = elf_file_section(file, SHT_SYMTAB);
    Elf_Scn *table = full ? full : elf_file_section(file, SHT_DYNSYM);
    GElf_Shdr header;
    Elf_Data *data = table && gelf_getshdr(table, &header) ? elf_getdata(table, NULL) : NULL;
    bool has_sizeless = false;
    GElf_Sym symbol;
    for (int i = 1; data && gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
        uint64_t section_end = code_section_end(file->elf, &symbol, name);
        if (!section_end)
            continue;
        /* Without the full table, what follows a size-less symbol may be any function that was stripped. */
        uint64_t end = symbol.st_size ? symbol.st_value + symbol.st_size : full ? section_end : symbol.st_value + 1;
        has_sizeless |= !symbol.st_size;
        if (!range_index_add(&index->ranges, symbol.st_value, end, rank_of(&symbol, name), index->names.count) ||
            !VECTOR_ADD(&index->names, name))
            return FAIL_NO_MEMORY(error);
    }
    range_index_finish(&index->ranges);
    if (has_sizeless) {
        bound_sizeless(&index->ranges);
        range_index_finish(&index->ranges);
    }
    return GRAPNEL_OK;
}

const char *symbol_index_find(const struct symbol_index *index, uint64_t address, uint64_t *start)
{
    const struct range *range = range_index_find(&index->ranges, address);
    if (!range)
        return NULL;
    *start = range->start;
    return index->names.items[range->item];
}

void symbol_index_free(struct symbol_index *index)
{
    range_index_free(&index->ranges);
    free(index->names.items);
    *index = (struct symbol_index){0};
}
