#include "outside/symbols/module_set.h"

#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/base/text.h"
#include "outside/support/files.h"
#include "outside/support/shortage.h"
#include "outside/symbols/rooted_path.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Well within the usual limit of 1,024 descriptors. Later modules are opened when they are named. */
enum {
    MAX_HELD_FILES = 512
};

static uint64_t stamp_of(const struct stat *file)
{
    const uint64_t parts[] = {file->st_dev, file->st_ino, (uint64_t)file->st_size, (uint64_t)file->st_mtim.tv_sec,
                              (uint64_t)file->st_mtim.tv_nsec};
    return hash_bytes(parts, sizeof parts, 0);
}

uint64_t file_stamp_of(int fd)
{
    struct stat status;
    return NOTED(fstat(fd, &status)) == 0 ? stamp_of(&status) : 0;
}

bool module_is_in_file(const struct module *module, const struct elf_file *file)
{
    return !strcmp(file->build_id.hex, module->build_id.hex) &&
           (!module->file_stamp || file_stamp_of(file->fd) == module->file_stamp);
}

/* Takes `fd`. */
static bool open_same_build(const struct module *module, int fd, bool only_peeks, struct elf_file *file)
{
    if ((only_peeks ? elf_file_peek : elf_file_adopt)(file, fd, module->path, NULL) == GRAPNEL_OK &&
        module_is_in_file(module, file))
        return true;
    elf_file_close(file);
    return false;
}

static bool open_under(const struct module *module, const char *root, bool only_peeks, struct elf_file *file)
{
    char path[PATH_MAX];
    return open_same_build(module, rooted_open(root ? root : "", module->path, path), only_peeks, file);
}

/* Where its files are, whatever mounts it sees. */
static const char *root_of_process(struct module_set *set, int pid)
{
    return arena_print(&set->arena, "/proc/%d/root", set->root_pid ? set->root_pid : pid);
}

/* Keeps only the descriptor: a mapping would fault if the file were overwritten in place. */
static int hold_file(struct module_set *set, struct module *module, int pid)
{
    struct elf_file file;
    if (!open_under(module, set->sysroot, true, &file)) {
        const char *root = root_of_process(set, pid);
        if (!open_under(module, root, true, &file))
            return -1;
        module->place.root = root;
    }
    int fd = file.fd;
    file.fd = -1;
    elf_file_close(&file);
    return fd;
}

/* `*is_new` is set if it was not in the set. */
static struct module *find_or_add(struct module_set *set, const char *path, const struct build_id *build_id,
                                  uint64_t stamp, bool *is_new)
{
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
        .lookup_flags = set->lookup_flags,
    };
    module->place = (struct module_place){module->path, set->sysroot, set->debug_directory};
    if (!module->path || !module->short_name || !VECTOR_ADD(&set->modules, module))
        return NULL;
    *is_new = table_add(&set->by_identity, identity, module) != NULL;
    return *is_new ? module : NULL;
}

struct module *module_set_add(struct module_set *set, const char *path, const struct build_id *build_id, int pid)
{
    struct stat status;
    uint64_t stamp = !build_id->hex[0] && !set->sysroot && stat(path, &status) == 0 ? stamp_of(&status) : 0;
    bool is_new = false;
    struct module *module = find_or_add(set, path, build_id, stamp, &is_new);
    if (is_new && set->modules.count <= MAX_HELD_FILES)
        module->fd = hold_file(set, module, pid);
    return module;
}

struct module *module_set_adopt(struct module_set *set, const char *path, struct elf_file *file, int pid)
{
    uint64_t stamp = file->build_id.hex[0] ? 0 : file_stamp_of(file->fd);
    bool is_new = false;
    struct module *module = find_or_add(set, path, &file->build_id, stamp, &is_new);
    if (!is_new) {
        elf_file_close(file);
        return module;
    }
    module->file = *file;
    elf_file_relocate(&module->file);
    elf_file_close_descriptor(&module->file);
    if (pid && !set->sysroot)
        module->place.root = root_of_process(set, pid);
    return module;
}

struct perf_map {
    struct grapnel_symbols *symbols; /* NULL if the process wrote none */
};

static void close_perf_map(void *map)
{
    grapnel_symbols_close(((struct perf_map *)map)->symbols);
}

void module_set_free(struct module_set *set)
{
    VECTOR_FOR_EACH (module, &set->modules) {
        close_at(&(*module)->fd);
        elf_file_close(&(*module)->file);
        grapnel_symbols_close((*module)->symbols);
    }
    free(set->modules.items);
    table_free(&set->by_identity, NULL);
    table_free(&set->perf_maps, close_perf_map);
    arena_free(&set->arena);
}

enum grapnel_status module_load(struct module *module, struct grapnel_error *error)
{
    if (module->is_loaded)
        return GRAPNEL_OK;
    struct elf_file file = module->file;
    if (!file.elf && !open_same_build(module, module->fd, false, &file))
        open_under(module, module->place.root, false, &file);
    module->fd = -1;
    module->file.elf = NULL;
    module->is_loaded = true;
    /* A process takes its root with it when it ends. */
    if (module->place.root && NOTED(access(module->place.root, F_OK)) != 0)
        module->place.root = NULL;
    enum grapnel_status status = symbols_from_place(&file, module->place, &module->build_id, &module->symbols, error);
    module->is_lost = status == GRAPNEL_NOT_FOUND;
    shortage_note(status == GRAPNEL_NO_MEMORY ? ENOMEM : 0); /* a walk goes on without the file */
    return module->is_lost ? GRAPNEL_OK : status;
}

static enum grapnel_status name_from(struct grapnel_symbols *symbols, uint64_t address, unsigned flags,
                                     struct frame *frame, struct grapnel_error *error)
{
    return symbols ? grapnel_symbols_lookup(symbols, address, flags, &frame->location, error) : GRAPNEL_OK;
}

enum grapnel_status frame_name(struct frame *frame, bool is_return_address, struct grapnel_error *error)
{
    static const struct grapnel_location unknown;
    frame->location = &unknown;
    struct module *module = frame->module;
    if (!module)
        return GRAPNEL_OK;
    TRY(module_load(module, error));
    unsigned flags = module->lookup_flags | (is_return_address ? GRAPNEL_RETURN_ADDRESS : 0);
    return name_from(module->symbols, frame->module_offset, flags, frame, error);
}

static struct perf_map *perf_map_of(struct module_set *set, int pid, int inner_pid)
{
    uint64_t key = (uint64_t)(unsigned)pid << 32 | (unsigned)inner_pid;
    struct perf_map *map = table_find(&set->perf_maps, key);
    if (map)
        return map;
    map = table_add(&set->perf_maps, key, arena_allocate(&set->arena, sizeof *map));
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/root/tmp/perf-%d.map", pid, inner_pid);
    if (!pid)
        snprintf(path, sizeof path, "/tmp/perf-%d.map", inner_pid);
    if (map)
        grapnel_symbols_open(path, &map->symbols, NULL);
    return map;
}

enum grapnel_status frame_name_in_process(struct frame *frame, bool is_return_address, struct module_set *set, int pid,
                                          int inner_pid, struct grapnel_error *error)
{
    TRY(frame_name(frame, is_return_address, error));
    if (frame->module)
        return GRAPNEL_OK;
    struct perf_map *map = perf_map_of(set, pid, inner_pid);
    return map ? name_from(map->symbols, frame->address, is_return_address ? GRAPNEL_RETURN_ADDRESS : 0, frame, error)
               : FAIL_NO_MEMORY(error);
}

const struct grapnel_location *frame_outermost(const struct frame *frame)
{
    const struct grapnel_location *location = frame->location;
    while (location->outer)
        location = location->outer;
    return location;
}
