#include "outside/analysis/linked_file.h"

#include "core/arch/host.h"
#include "core/base/error.h"
#include "outside/support/files.h"
#include "outside/support/shortage.h"

#include <fcntl.h>

enum grapnel_status linked_file_open(struct linked_file *linked, int fd, const char *path, struct grapnel_error *error)
{
    *linked = (struct linked_file){0};
    TRY(elf_file_adopt(&linked->file, fd, path, error));
    GElf_Ehdr header;
    bool has_header = gelf_getehdr(linked->file.elf, &header);
    if (has_header && (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != HOST_CPU.elf_machine))
        return FAIL(error, GRAPNEL_UNSUPPORTED, "cannot read ", path, ": it is built for another CPU");
    if (!has_header || !file_image_open(&linked->laid_out, &linked->file, 0) ||
        !dynamic_open(&linked->laid_out.image, &linked->dynamic))
        return FAIL(error, GRAPNEL_BAD_FORMAT, "cannot read ", path, ": it has no dynamic symbols");
    return GRAPNEL_OK;
}

void linked_file_find_debug(struct linked_file *linked, const char *path)
{
    if (!elf_file_has_dwarf(&linked->file))
        linked->origin = debug_file_find(&linked->file, path, &linked->file.build_id, &linked->debug);
}

bool linked_file_open_module(struct linked_file *linked, const struct module *module, bool with_debug_file)
{
    int fd = module->fd >= 0 ? NOTED(fcntl(module->fd, F_DUPFD_CLOEXEC, 0)) : file_open_regular(module->path);
    if (linked_file_open(linked, fd, module->path, NULL) != GRAPNEL_OK || !module_is_in_file(module, &linked->file))
        return false;
    if (with_debug_file)
        linked_file_find_debug(linked, module->path);
    return true;
}

void linked_file_close(struct linked_file *linked)
{
    file_image_close(&linked->laid_out);
    elf_file_close(&linked->file);
    elf_file_close(&linked->debug);
}

bool linked_file_has_flag(const struct linked_file *linked, uint64_t tag, uint64_t flag)
{
    struct cursor section = linked->dynamic.section;
    uint64_t value = 0;
    return dynamic_next_entry(&section, tag, &value) && (value & flag) == flag;
}

bool linked_file_is_program(const struct linked_file *linked)
{
    return elf_file_header(&linked->file).e_type == ET_EXEC || linked_file_has_flag(linked, DT_FLAGS_1, DF_1_PIE);
}

static bool begin_walk(struct symbol_walk *walk)
{
    const struct linked_file *linked = walk->linked;
    const struct elf_file *file = elf_file_section(&linked->debug, SHT_SYMTAB) ? &linked->debug : &linked->file;
    Elf_Scn *section = elf_file_section(file, SHT_SYMTAB);
    GElf_Shdr header;
    if (!section || !gelf_getshdr(section, &header))
        return false;
    walk->elf = file->elf;
    walk->names = header.sh_link;
    walk->data = elf_getdata(section, NULL);
    return walk->data != NULL;
}

bool symbol_walk_next(struct symbol_walk *walk)
{
    if (!walk->data && !begin_walk(walk))
        return false;
    while (gelf_getsym(walk->data, ++walk->index, &walk->symbol)) {
        const char *name = elf_strptr(walk->elf, walk->names, walk->symbol.st_name);
        walk->name = name ? name : "";
        /* GNU ld puts what it has made local after a file with no name. Others keep the visibility. */
        walk->is_static = walk->is_in_source_file && ELF64_ST_BIND(walk->symbol.st_info) == STB_LOCAL &&
                          ELF64_ST_VISIBILITY(walk->symbol.st_other) == STV_DEFAULT;
        if (ELF64_ST_TYPE(walk->symbol.st_info) != STT_FILE)
            return true;
        walk->is_in_source_file = walk->name[0];
    }
    return false;
}
