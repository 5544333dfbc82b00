#include "outside/target/kernel/symbol_list.h"

#include "core/base/error.h"
#include "core/base/macros.h"

#include <ctype.h>
#include <string.h>

enum {
    MAX_NAME_BYTES = 128 << 20
};

enum section_number {
    SECTION_CODE = 1,
    SECTION_DATA,
    SECTION_SYMBOLS,
    SECTION_NAMES,
    SECTIONS
};

/* The names follow the symbols. */
struct symbol_file {
    Elf64_Ehdr header;
    Elf64_Shdr sections[SECTIONS];
    Elf64_Sym symbols[];
};

bool symbol_list_add(struct symbol_list *list, struct listed_symbol symbol, const char *name, size_t length)
{
    /* Each name has its terminator before it too, because name 0 means no name to ELF. */
    size_t needed = list->names.count + length + 2;
    while (needed > list->names.capacity)
        if (needed > MAX_NAME_BYTES ||
            !vector_reserve(&list->names.items, &list->names.capacity, list->names.capacity, 1))
            return false;
    list->names.items[list->names.count++] = '\0';
    symbol.name = (uint32_t)list->names.count;
    memcpy(list->names.items + list->names.count, name, length);
    list->names.count += length;
    list->names.items[list->names.count] = '\0';
    return VECTOR_ADD(&list->symbols, symbol);
}

uint64_t symbol_list_address_of(const struct symbol_list *list, const char *name)
{
    VECTOR_FOR_EACH (symbol, &list->symbols)
        if (strcmp(list->names.items + symbol->name, name) == 0)
            return symbol->address;
    return 0;
}

/* Of several names for one address the kernel prints the first, so only that is given a size. */
static uint64_t size_of(const struct symbol_list *list, size_t number)
{
    const struct listed_symbol *symbols = list->symbols.items;
    uint64_t address = symbols[number].address;
    if (symbols[number].size || (number && symbols[number - 1].address == address))
        return symbols[number].size;
    while (number < list->symbols.count && symbols[number].address == address)
        number++;
    return number < list->symbols.count && symbols[number].address > address ? symbols[number].address - address : 0;
}

static Elf64_Sym elf_symbol(const struct symbol_list *list, size_t number, uint64_t bias)
{
    const struct listed_symbol *symbol = &list->symbols.items[number];
    int type = tolower((unsigned char)symbol->type);
    bool is_code = type == 't' || type == 'w';
    bool is_absolute = type == 'a';
    return (Elf64_Sym){
        .st_name = symbol->name,
        .st_info = (unsigned char)ELF64_ST_INFO(type == symbol->type ? STB_LOCAL : STB_GLOBAL,
                                                is_code ? STT_FUNC : STT_OBJECT),
        .st_shndx = is_absolute ? SHN_ABS
                    : is_code   ? SECTION_CODE
                                : SECTION_DATA,
        .st_value = symbol->address - (is_absolute ? 0 : bias),
        .st_size = is_absolute ? 0 : size_of(list, number),
    };
}

enum grapnel_status symbol_list_to_elf(const struct symbol_list *list, uint64_t bias, const char *path,
                                       struct elf_file *file, struct grapnel_error *error)
{
    size_t symbols_size = (list->symbols.count + 1) * sizeof(Elf64_Sym);
    size_t names_at = sizeof(struct symbol_file) + symbols_size;
    size_t names_size = list->names.count + 1;
    struct symbol_file *image = calloc(1, names_at + names_size);
    if (!image)
        return FAIL_NO_MEMORY(error);
    image->header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_EXEC,
        .e_machine = EM_X86_64,
        .e_version = EV_CURRENT,
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shoff = offsetof(struct symbol_file, sections),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = SECTIONS,
        .e_shstrndx = SECTION_NAMES,
    };
    Elf64_Shdr *sections = image->sections;
    sections[SECTION_CODE] =
        (Elf64_Shdr){.sh_type = SHT_NOBITS, .sh_flags = SHF_ALLOC | SHF_EXECINSTR, .sh_size = UINT64_MAX};
    sections[SECTION_DATA] = (Elf64_Shdr){.sh_type = SHT_NOBITS, .sh_flags = SHF_ALLOC};
    sections[SECTION_SYMBOLS] = (Elf64_Shdr){.sh_type = SHT_SYMTAB,
                                             .sh_offset = offsetof(struct symbol_file, symbols),
                                             .sh_size = symbols_size,
                                             .sh_link = SECTION_NAMES,
                                             .sh_entsize = sizeof(Elf64_Sym)};
    sections[SECTION_NAMES] = (Elf64_Shdr){.sh_type = SHT_STRTAB, .sh_offset = names_at, .sh_size = names_size};
    for (size_t i = 0; i < list->symbols.count; i++)
        image->symbols[i + 1] = elf_symbol(list, i, bias);
    if (list->names.count)
        memcpy((char *)image + names_at, list->names.items, list->names.count);
    return elf_file_adopt_image(file, image, names_at + names_size, path, error);
}

void symbol_list_free(struct symbol_list *list)
{
    free(list->symbols.items);
    free(list->names.items);
    *list = (struct symbol_list){0};
}
