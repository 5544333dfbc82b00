#include "outside/symbols/elf_file.h"

#include "core/base/error.h"
#include "outside/support/files.h"
#include "outside/support/shortage.h"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

struct build_id build_id_from(const uint8_t *bytes, size_t size)
{
    struct build_id id = {""};
    for (size_t i = 0; i < size && i < BUILD_ID_CAPACITY; i++)
        snprintf(id.hex + 2 * i, 3, "%02x", bytes[i]);
    return id;
}

static enum grapnel_status finish_opening(struct elf_file *file, const char *path, struct grapnel_error *error)
{
    bool is_elf = file->elf && elf_kind(file->elf) == ELF_K_ELF;
    if (!is_elf || !(file->path = strdup(path))) {
        /* libelf's own error numbers are private. */
        uint64_t mark = shortage_mark();
        shortage_note(is_elf || !file->elf ? errno : 0);
        close_at(&file->fd);
        free(file->image);
        elf_end(file->elf);
        *file = (struct elf_file){.fd = -1};
        TRY(shortage_status(shortage_since(mark), error));
        return FAIL(error, GRAPNEL_BAD_FORMAT, "cannot read ", path, ": it is not an ELF file\n",
                    "give an executable, a shared library or a debug file");
    }
    const void *id = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(file->elf, &id);
    file->build_id = build_id_from(id, size > 0 ? (size_t)size : 0);
    return GRAPNEL_OK;
}

static enum grapnel_status adopt(struct elf_file *file, int fd, Elf_Cmd how, const char *path,
                                 struct grapnel_error *error)
{
    *file = (struct elf_file){.fd = fd};
    if (fd < 0)
        return FAIL(error, status_from_errno(errno), "cannot read ", path, ": ",
                    errno == EINVAL ? "it is not a regular file" : strerror(errno));
    elf_version(EV_CURRENT);
    errno = 0;
    file->elf = elf_begin(fd, how, NULL);
    return finish_opening(file, path, error);
}

enum grapnel_status elf_file_adopt(struct elf_file *file, int fd, const char *path, struct grapnel_error *error)
{
    return adopt(file, fd, ELF_C_READ_MMAP, path, error);
}

enum grapnel_status elf_file_peek(struct elf_file *file, int fd, const char *path, struct grapnel_error *error)
{
    return adopt(file, fd, ELF_C_READ, path, error);
}

enum grapnel_status elf_file_adopt_image(struct elf_file *file, void *image, size_t size, const char *path,
                                         struct grapnel_error *error)
{
    *file = (struct elf_file){.fd = -1, .image = image};
    if (!image)
        return FAIL_NO_MEMORY(error);
    elf_version(EV_CURRENT);
    errno = 0;
    file->elf = elf_memory(image, size);
    return finish_opening(file, path, error);
}

/* Keeps libdwfl from looking for debug files by its own rules. */
static int find_no_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base, const char *path,
                        const char *link, GElf_Word checksum, char **found) /* NOLINT: libdwfl's signature */
{
    (void)module, (void)data, (void)name, (void)base, (void)path, (void)link, (void)checksum, (void)found;
    return -1;
}

/* libdwfl leaves behind the relocations that it does not know. In .debug_info some always stay, for thread-locals. */
bool elf_file_has_unrelocated_dwarf(const struct elf_file *file)
{
    GElf_Shdr header;
    return elf_file_header(file).e_type == ET_REL && elf_file_has_dwarf(file) &&
           (elf_file_section_named(file, ".rela.debug_line", &header) ||
            elf_file_section_named(file, ".rel.debug_line", &header)) &&
           header.sh_size;
}

void elf_file_relocate(struct elf_file *file)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_no_file,
                                             .section_address = dwfl_offline_section_address};
    if (elf_file_header(file).e_type != ET_REL || file->fd < 0 || file->linker)
        return;
    int fd = NOTED(fcntl(file->fd, F_DUPFD_CLOEXEC, 0));
    Dwfl *linker = fd >= 0 ? dwfl_begin(&callbacks) : NULL;
    Dwfl_Module *module = linker ? dwfl_report_offline(linker, "", file->path, fd) : NULL;
    Dwarf_Addr bias = 0;
    Elf *relocated = NULL;
    if (!module) {
        close_at(&fd);
    } else {
        dwfl_report_end(linker, NULL, NULL);
        dwfl_module_getdwarf(module, &bias);
        relocated = dwfl_module_getelf(module, &bias);
    }
    if (!relocated) {
        dwfl_end(linker);
        return;
    }
    elf_end(file->elf);
    close_at(&file->fd);
    file->elf = relocated;
    file->linker = linker;
}

void elf_file_close_descriptor(struct elf_file *file)
{
    if (file->elf && file->fd >= 0 && elf_cntl(file->elf, ELF_C_FDREAD) == 0)
        close_at(&file->fd);
}

void elf_file_close(struct elf_file *file)
{
    if (!file->elf)
        return;
    if (file->linker)
        dwfl_end(file->linker);
    else
        elf_end(file->elf);
    close_at(&file->fd);
    free(file->path);
    free(file->image);
    *file = (struct elf_file){.fd = -1, .build_id = file->build_id};
}

GElf_Ehdr elf_file_header(const struct elf_file *file)
{
    GElf_Ehdr header;
    return gelf_getehdr(file->elf, &header) ? header : (GElf_Ehdr){0};
}

Elf_Scn *elf_file_next_section(const struct elf_file *file, Elf_Scn *section, GElf_Shdr *header)
{
    section = elf_nextscn(file->elf, section);
    return gelf_getshdr(section, header) ? section : NULL;
}

Elf_Scn *elf_file_section(const struct elf_file *file, uint32_t type)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_file_next_section(file, section, &header));)
        if (header.sh_type == type)
            return section;
    return NULL;
}

Elf_Scn *elf_file_section_named(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    Elf_Scn *last = NULL;
    for (Elf_Scn *section = NULL; (section = elf_file_next_section(file, section, header));) {
        const char *candidate = elf_section_name(file->elf, header);
        last = candidate && strcmp(candidate, name) == 0 ? section : last;
    }
    return gelf_getshdr(last, header) ? last : NULL;
}

const char *elf_section_name(Elf *elf, const GElf_Shdr *header)
{
    size_t names;
    return elf_getshdrstrndx(elf, &names) == 0 ? elf_strptr(elf, names, header->sh_name) : NULL;
}

uint64_t elf_file_code_start(const struct elf_file *file)
{
    uint64_t start = UINT64_MAX;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_file_next_section(file, section, &header));)
        if ((header.sh_flags & SHF_EXECINSTR) && header.sh_size)
            start = LESSER(start, header.sh_addr);
    return start == UINT64_MAX ? 0 : start;
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
    GElf_Shdr header;
    return (elf_file_section_named(file, ".debug_info", &header) ||
            elf_file_section_named(file, ".zdebug_info", &header)) &&
           header.sh_type != SHT_NOBITS;
}

bool elf_file_is_truncated(const struct elf_file *file)
{
    GElf_Shdr header;
    return elf_file_header(file).e_shoff && !elf_file_next_section(file, NULL, &header);
}
