#include "outside/symbols/symbol_table.h"

#include "core/arch/cpu.h"
#include "core/base/macros.h"
#include "core/base/text.h"

struct symbol_table symbol_table_open(const struct elf_file *file, struct warnings *warnings)
{
    Elf_Scn *full = elf_file_section(file, SHT_SYMTAB);
    Elf_Scn *section = full ? full : elf_file_section(file, SHT_DYNSYM);
    struct symbol_table table = {.elf = file->elf, .header = elf_file_header(file), .is_full = full != NULL};
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header))
        return table;
    table.entries = elf_getdata(section, NULL);
    table.section_numbers = full ? elf_getdata(elf_file_section(file, SHT_SYMTAB_SHNDX), NULL) : NULL;
    table.names = section_of_strings(section_read(file, elf_getscn(file->elf, header.sh_link), warnings));
    if (!table.entries || !table.names.size)
        warnings_add(warnings, "%s: its symbol table is damaged or cut short\nrebuild or reinstall it", file->path);
    return table;
}

/* Neighbours mostly share a section. */
static bool enter_section(struct symbol_table *table, size_t number)
{
    if (number != table->section_number)
        table->section_number = gelf_getshdr(elf_getscn(table->elf, number), &table->section) ? number : SHN_UNDEF;
    return table->section_number != SHN_UNDEF;
}

static bool place(struct symbol_table *table, const GElf_Sym *entry, size_t large_number, struct table_symbol *symbol)
{
    symbol->kind = GRAPNEL_SYMBOL_ABSOLUTE;
    if (entry->st_shndx == SHN_ABS)
        return true;
    if (entry->st_shndx >= SHN_LORESERVE && entry->st_shndx != SHN_XINDEX)
        return false;
    if (!enter_section(table, entry->st_shndx == SHN_XINDEX ? large_number : entry->st_shndx))
        return false;

    unsigned type = GELF_ST_TYPE(entry->st_info);
    bool is_in_code = table->section.sh_flags & SHF_EXECINSTR;
    symbol->code_end = is_in_code ? table->section.sh_addr + table->section.sh_size : 0;
    symbol->kind = type == STT_TLS                                          ? GRAPNEL_SYMBOL_THREAD_LOCAL
                   : is_in_code && type == STT_GNU_IFUNC                    ? GRAPNEL_SYMBOL_INDIRECT_FUNCTION
                   : is_in_code && (type == STT_FUNC || type == STT_NOTYPE) ? GRAPNEL_SYMBOL_FUNCTION
                                                                            : GRAPNEL_SYMBOL_DATA;
    /* The lowest bit selects Thumb or microMIPS. */
    if ((table->header.e_machine == EM_ARM || table->header.e_machine == EM_MIPS) && symbol_kind_is_code(symbol->kind))
        symbol->address &= ~UINT64_C(1);
    if (table->header.e_type == ET_REL) {
        symbol->section = elf_section_name(table->elf, &table->section);
        symbol->section_offset = symbol->address;
        symbol->address += table->section.sh_addr;
    }
    return table->section.sh_flags & SHF_ALLOC;
}

bool symbol_table_next(struct symbol_table *table, struct table_symbol *symbol)
{
    GElf_Sym entry;
    Elf32_Word large_number = 0;
    while (gelf_getsymshndx(table->entries, table->section_numbers, ++table->position, &entry, &large_number)) {
        unsigned type = GELF_ST_TYPE(entry.st_info);
        bool is_local = GELF_ST_BIND(entry.st_info) == STB_LOCAL;
        /* Reading the names of a large table would cost more than the rest, so only untyped ones are looked at. */
        const char *name = entry.st_name ? section_string(&table->names, entry.st_name) : NULL;
        if (type == STT_FILE)
            table->source_file = name;
        if (!name || type == STT_FILE || type == STT_SECTION ||
            (type == STT_NOTYPE && (!name[0] || name[0] == '$' || text_after(name, ".L"))))
            continue;
        *symbol = (struct table_symbol){.name = name,
                                        .source_file = is_local ? table->source_file : NULL,
                                        .address = entry.st_value,
                                        .size = entry.st_size,
                                        .is_local = is_local};
        if (place(table, &entry, large_number, symbol))
            return true;
    }
    return false;
}

void symbol_table_skip_to(struct symbol_table *table, uint64_t address)
{
    const GElf_Ehdr *header = &table->header;
    if (!table->entries || table->entries->d_type != ELF_T_SYM || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_type == ET_REL || !cpu_for_machine(header->e_machine))
        return;
    const Elf64_Sym *entries = table->entries->d_buf;
    size_t count = entries ? table->entries->d_size / sizeof *entries : 0;
    size_t next = (size_t)table->position + 1;
    for (; next < count && address - entries[next].st_value >= GREATER(entries[next].st_size, 1); next++)
        if (ELF64_ST_TYPE(entries[next].st_info) == STT_FILE)
            table->source_file = entries[next].st_name ? section_string(&table->names, entries[next].st_name) : NULL;
    table->position = (int)next - 1;
}

void symbol_table_close(struct symbol_table *table)
{
    free(table->names.buffer);
    *table = (struct symbol_table){0};
}
