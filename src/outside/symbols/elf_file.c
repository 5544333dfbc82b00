#include "outside/symbols/elf_file.h"

#include "core/base/error.h"
#include "outside/support/files.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <stdio.h>

struct build_id build_id_from(const uint8_t *bytes, size_t size)
{
    struct build_id id = {""};
    for (size_t i = 0; i < size && i < BUILD_ID_CAPACITY; i++)
        snprintf(id.hex + 2 * i, 3, "%02x", bytes[i]);
    return id;
}

enum grapnel_status elf_file_adopt(struct elf_file *file, int fd, const char *path, struct grapnel_error *error)
{
    *file = (struct elf_file){.fd = fd};
    if (fd < 0)
        return FAIL(error, status_from_errno(errno), "cannot read ", path, ": ", strerror(errno));
    elf_version(EV_CURRENT);
    file->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    if (!file->elf || elf_kind(file->elf) != ELF_K_ELF) {
        close_at(&file->fd);
        elf_file_close(file);
        return FAIL(error, GRAPNEL_BAD_FORMAT, "cannot read ", path, ": it is not an ELF file\n",
                    "give an executable, a shared library or a debug file");
    }
    const void *id = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(file->elf, &id);
    file->build_id = build_id_from(id, size > 0 ? (size_t)size : 0);
    return GRAPNEL_OK;
}

void elf_file_close_descriptor(struct elf_file *file)
{
    if (file->elf && elf_cntl(file->elf, ELF_C_FDREAD) == 0)
        close_at(&file->fd);
}

void elf_file_close(struct elf_file *file)
{
    if (!file->elf)
        return;
    elf_end(file->elf);
    file->elf = NULL;
    close_at(&file->fd);
}

Elf_Scn *elf_file_section(const struct elf_file *file, uint32_t type)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; file->elf && (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == type)
            return section;
    return NULL;
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
    size_t names;
    if (!file->elf || elf_getshdrstrndx(file->elf, &names) != 0)
        return false;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        const char *name = gelf_getshdr(section, &header) ? elf_strptr(file->elf, names, header.sh_name) : NULL;
        if (name && header.sh_type != SHT_NOBITS && (!strcmp(name, ".debug_info") || !strcmp(name, ".zdebug_info")))
            return true;
    }
    return false;
}
