#include "outside/symbols/module_set.h"

#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/base/text.h"
#include "outside/support/files.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

/* Well within the usual limit of 1,024 descriptors. Later modules are opened when they are named. */
enum {
    MAX_HELD_FILES = 512
};

static uint64_t stamp_of(const struct stat *file)
{
    const uint64_t parts[] = {file->st_dev, file->st_ino, (uint64_t)file->st_mtim.tv_sec,
                              (uint64_t)file->st_mtim.tv_nsec};
    return hash_bytes(parts, sizeof parts, 0);
}

/* Takes `fd`. */
static bool open_same_build(const struct module *module, int fd, struct elf_file *file)
{
    struct stat status;
    if (elf_file_adopt(file, fd, module->path, NULL) == GRAPNEL_OK &&
        !strcmp(file->build_id.hex, module->build_id.hex) &&
        (!module->file_stamp || (fstat(fd, &status) == 0 && stamp_of(&status) == module->file_stamp)))
        return true;
    elf_file_close(file);
    return false;
}

/* Keeps only the descriptor: a mapping would fault if the file were overwritten in place. */
static int hold_file(const struct module *module, int pid)
{
    char in_root[PATH_MAX];
    snprintf(in_root, sizeof in_root, "/proc/%d/root%s", pid, module->path);
    struct elf_file file;
    if (!open_same_build(module, file_open_regular(module->path), &file) &&
        !open_same_build(module, file_open_regular(in_root), &file))
        return -1;
    int fd = file.fd;
    file.fd = -1;
    elf_file_close(&file);
    return fd;
}

struct module *module_set_add(struct module_set *set, const char *path, const struct build_id *build_id, int pid)
{
    struct stat status;
    uint64_t stamp = !build_id->hex[0] && stat(path, &status) == 0 ? stamp_of(&status) : 0;
    uint64_t identity = hash_bytes(path, strlen(path), hash_bytes(build_id->hex, strlen(build_id->hex), stamp));
    struct module *module = table_find(&set->by_identity, identity);
    if (module)
        return module;

    module = arena_allocate(&set->arena, sizeof *module);
    if (!module)
        return NULL;
    const char *file_name = text_file_name(path);
    *module = (struct module){
        .path = arena_string(&set->arena, path, PATH_MAX),
        .short_name = arena_string(&set->arena, file_name, text_short_name_length(file_name)),
        .build_id = *build_id,
        .file_stamp = stamp,
        .fd = -1,
    };
    if (!module->path || !module->short_name || !VECTOR_ADD(&set->modules, module))
        return NULL;
    if (set->modules.count <= MAX_HELD_FILES)
        module->fd = hold_file(module, pid);
    return table_add(&set->by_identity, identity, module);
}

void module_set_free(struct module_set *set)
{
    VECTOR_FOR_EACH (module, &set->modules) {
        close_at(&(*module)->fd);
        grapnel_symbols_close((*module)->symbols);
    }
    free(set->modules.items);
    table_free(&set->by_identity, NULL);
    arena_free(&set->arena);
}

static enum grapnel_status load(struct module *module, struct grapnel_error *error)
{
    struct elf_file file;
    if (!open_same_build(module, module->fd, &file))
        open_same_build(module, file_open_regular(module->path), &file);
    module->fd = -1;
    module->is_loaded = true;
    enum grapnel_status status = symbols_from_file(&file, module->path, &module->build_id, &module->symbols, error);
    module->is_lost = status == GRAPNEL_NOT_FOUND;
    return module->is_lost ? GRAPNEL_OK : status;
}

enum grapnel_status frame_name(struct frame *frame, bool is_return_address, struct grapnel_error *error)
{
    static const struct grapnel_location unknown;
    frame->location = &unknown;
    struct module *module = frame->module;
    if (module && !module->is_loaded)
        TRY(load(module, error));
    if (!module || !module->symbols)
        return GRAPNEL_OK;
    return grapnel_symbols_lookup(module->symbols, frame->module_offset, is_return_address ? GRAPNEL_RETURN_ADDRESS : 0,
                                  &frame->location, error);
}

const struct grapnel_location *frame_outermost(const struct frame *frame)
{
    const struct grapnel_location *location = frame->location;
    while (location->outer)
        location = location->outer;
    return location;
}
