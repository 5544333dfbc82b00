#include "outside/symbols/dwarf/split.h"

#include "core/base/hash.h"
#include "core/base/macros.h"
#include "core/base/text.h"
#include "outside/symbols/dwarf/values.h"
#include "outside/symbols/rooted_path.h"

#include <limits.h>
#include <stdio.h>

/* The columns of a package's index. GNU's version 2 agrees on the first three, and has no range lists. */
enum {
    COLUMN_INFO = 1,
    COLUMN_ABBREV = 3,
    COLUMN_STR_OFFSETS = 6,
    COLUMN_RNGLISTS = 8,
    COLUMN_LIMIT
};

/* Where a unit's share of each section starts. */
struct shares {
    uint64_t starts[COLUMN_LIMIT];
};

/* A .dwo file. After LTO, one can hold thousands of units. */
struct split_object {
    struct dwarf_file *file; /* NULL if it cannot be read */
    struct table units;      /* by id */
};

static struct dwarf_file *open_split(struct dwarf_module *module, const char *root, const char *path)
{
    struct elf_file elf;
    if (rooted_open_elf(&elf, root, path, NULL) != GRAPNEL_OK)
        return NULL;
    struct dwarf_file *file = dwarf_module_add_file(module, elf, true);
    if (file)
        file->is_split = true;
    return file;
}

static struct dwarf_unit *join(struct dwarf_unit *skeleton, struct dwarf_file *file, const struct shares *shares)
{
    struct dwarf_unit *unit = dwarf_unit_at(file, shares->starts[COLUMN_INFO], shares->starts[COLUMN_ABBREV]);
    if (!unit || unit->split_id != skeleton->split_id)
        return NULL;
    /* A split unit has no attributes for these: its arrays follow the headers that DWARF 5 gave their sections. */
    uint64_t length_size = unit->format.offset_size == sizeof(uint64_t) ? 12 : 4;
    unit->skeleton = skeleton;
    unit->str_offsets_base = shares->starts[COLUMN_STR_OFFSETS] + (unit->format.version >= 5 ? length_size + 4 : 0);
    unit->rnglists_start = shares->starts[COLUMN_RNGLISTS];
    unit->rnglists_base = unit->rnglists_start + length_size + 8;
    return unit;
}

static uint64_t item_of(struct dwarf_format format, struct cursor array, uint64_t number, size_t size)
{
    cursor_take(&array, number * size);
    return read_number(format, &array, size);
}

/* The index is a hash table from ids to rows, and then a row of offsets for each unit. */
static bool find_shares(struct dwarf_file *package, uint64_t id, struct shares *shares)
{
    struct dwarf_format format = {.is_big_endian = package->is_big_endian};
    const size_t word = sizeof(uint32_t);
    struct cursor index = dwarf_file_cursor(package, SECTION_CU_INDEX, word);
    uint64_t column_count = read_number(format, &index, word);
    cursor_take(&index, word); /* the number of rows */
    uint64_t slot_count = read_number(format, &index, word);
    struct cursor ids = cursor_split(&index, slot_count * sizeof id);
    struct cursor rows = cursor_split(&index, slot_count * word);
    if (index.failed || column_count >= COLUMN_LIMIT) {
        dwarf_file_warn(package, SECTION_CU_INDEX, 0);
        return false;
    }
    for (uint64_t tries = 0; tries < slot_count && dwarf_file_spend(package, 1); tries++) {
        uint64_t slot = (id + tries * (id >> 32 | 1)) & (slot_count - 1);
        uint64_t row = item_of(format, rows, slot, word);
        if (row && item_of(format, ids, slot, sizeof id) != id)
            continue;
        for (uint64_t i = 0; row && i < column_count; i++) {
            uint64_t column = item_of(format, index, i, word);
            if (column < COLUMN_LIMIT)
                shares->starts[column] = item_of(format, index, row * column_count + i, word);
        }
        return row != 0;
    }
    return false;
}

static struct dwarf_file *open_package(struct dwarf_module *module, const char *root, const char *owner)
{
    char path[PATH_MAX + sizeof ".dwp"];
    snprintf(path, sizeof path, "%s.dwp", owner);
    return open_split(module, root, path);
}

static struct dwarf_unit *find_in_package(struct dwarf_unit *skeleton, struct split_files *files)
{
    struct dwarf_module *module = skeleton->file->module;
    if (!files->has_sought_package) {
        const char *root = module->search.root;
        char buffer[PATH_MAX];
        files->has_sought_package = true;
        files->package = open_package(module, root, rooted_real_path(root, module->path, buffer));
        files->package = files->package ? files->package : open_package(module, "", skeleton->file->elf.path);
    }
    struct shares shares = {0};
    bool is_listed = files->package && find_shares(files->package, skeleton->split_id, &shares);
    return is_listed ? join(skeleton, files->package, &shares) : NULL;
}

/* Reads each file once. NULL when out of memory. */
static struct split_object *object_at(struct dwarf_module *module, struct split_files *files, const char *path)
{
    uint64_t key = hash_string(path, 0);
    struct split_object *object = table_find(&files->objects, key);
    if (object)
        return object;
    object = table_add(&files->objects, key, arena_allocate(&module->arena, sizeof *object));
    if (!allocated(module->warnings, object))
        return NULL;
    object->file = open_split(module, module->search.root, path);
    uint64_t offset = 0;
    for (size_t i = 0; object->file && dwarf_unit_offset(object->file, i, &offset); i++) {
        struct dwarf_unit *unit = dwarf_unit_at(object->file, offset, 0);
        if (unit && !table_find(&object->units, unit->split_id))
            allocated(module->warnings, table_add(&object->units, unit->split_id, unit));
    }
    return object;
}

/* The directory is the first `length` bytes of `directory`. */
static struct dwarf_unit *find_in_object(struct dwarf_unit *skeleton, struct split_files *files, const char *directory,
                                         size_t length, const char *name)
{
    char path[PATH_MAX];
    bool needs_slash = length && directory[length - 1] != '/';
    snprintf(path, sizeof path, "%.*s%s%s", (int)length, directory, needs_slash ? "/" : "", name);
    struct split_object *object = object_at(skeleton->file->module, files, path);
    struct dwarf_unit *unit = object ? table_find(&object->units, skeleton->split_id) : NULL;
    return unit ? join(skeleton, object->file, &(struct shares){.starts[COLUMN_INFO] = unit->offset}) : NULL;
}

struct dwarf_unit *split_contents(const struct die *root, struct split_files *files)
{
    struct dwarf_unit *skeleton = root->unit;
    struct dwarf_module *module = skeleton->file->module;
    const char *name = die_string(root, AT_SPLIT_NAME);
    if (!name)
        return skeleton;
    const char *directory = name[0] == '/' ? NULL : die_string(root, AT_DIRECTORY);
    directory = directory ? directory : "";
    const char *path = module->path;

    struct dwarf_unit *unit = find_in_package(skeleton, files);
    if (!unit)
        unit = find_in_object(skeleton, files, directory, strlen(directory), name);
    /* The build tree may have moved. */
    const char *const names_beside[] = {name, text_file_name(name)};
    for (size_t i = 0; !unit && i < LENGTH_OF(names_beside); i++)
        unit = find_in_object(skeleton, files, path, (size_t)(text_file_name(path) - path), names_beside[i]);
    if (!unit)
        warnings_add(module->warnings, "%s: %s is missing or of another build, so its inlined calls are unknown\n%s",
                     path, name, "put it, or a .dwp package, beside the file");
    return unit ? unit : skeleton;
}

static void free_object(void *object)
{
    table_free(&((struct split_object *)object)->units, NULL);
}

void split_files_free(struct split_files *files)
{
    table_free(&files->objects, free_object);
}
