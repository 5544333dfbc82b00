#include "outside/symbols/versions.h"

#include <string.h>

enum {
    VERSION_IS_HIDDEN = 0x8000
};

bool symbol_is_old_version(const struct elf_file *file, const char *name, uint64_t address)
{
    Elf_Scn *section = elf_file_section(file, SHT_DYNSYM);
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header))
        return false;
    Elf_Data *symbols = elf_getdata(section, NULL);
    Elf_Data *versions = elf_getdata(elf_file_section(file, SHT_GNU_versym), NULL);
    size_t length = strcspn(name, "@");
    bool is_old = false;
    GElf_Sym symbol;
    GElf_Versym version = 0;
    for (int i = 1; gelf_getsym(symbols, i, &symbol) && gelf_getversym(versions, i, &version); i++) {
        const char *other = symbol.st_value == address ? elf_strptr(file->elf, header.sh_link, symbol.st_name) : NULL;
        if (!other || strncmp(other, name, length) != 0 || other[length])
            continue;
        if (!(version & VERSION_IS_HIDDEN))
            return false;
        is_old = true;
    }
    return is_old;
}
