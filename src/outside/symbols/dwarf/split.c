#include "outside/symbols/dwarf/split.h"

#include "core/base/text.h"
#include "outside/support/files.h"
#include "outside/symbols/dwarf/values.h"

#include <limits.h>
#include <stdarg.h>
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

__attribute__((format(printf, 2, 3))) static struct dwarf_file *open_split(struct dwarf_module *module,
                                                                           const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    struct elf_file elf;
    if (elf_file_adopt(&elf, file_open_regular(path), path, NULL) != GRAPNEL_OK)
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

static struct dwarf_unit *find_in_package(struct dwarf_unit *skeleton, struct split_package *package)
{
    struct dwarf_module *module = skeleton->file->module;
    if (!package->is_sought) {
        AUTO_FREE char *real_path = module->search.root[0] ? NULL : realpath(module->path, NULL);
        package->is_sought = true;
        package->file = open_split(module, "%s%s.dwp", module->search.root, real_path ? real_path : module->path);
        package->file = package->file ? package->file : open_split(module, "%s.dwp", skeleton->file->elf.path);
    }
    struct shares shares = {0};
    bool is_listed = package->file && find_shares(package->file, skeleton->split_id, &shares);
    return is_listed ? join(skeleton, package->file, &shares) : NULL;
}

static struct dwarf_unit *find_in_object(struct dwarf_unit *skeleton, struct dwarf_file *file)
{
    struct dwarf_unit *unit = NULL;
    struct shares shares = {0};
    for (size_t i = 0; file && !unit && dwarf_unit_offset(file, i, &shares.starts[COLUMN_INFO]); i++)
        unit = join(skeleton, file, &shares);
    return unit;
}

struct dwarf_unit *split_contents(const struct die *root, struct split_package *package)
{
    struct dwarf_unit *skeleton = root->unit;
    struct dwarf_module *module = skeleton->file->module;
    const char *name = die_string(root, AT_SPLIT_NAME);
    if (!name)
        return skeleton;
    const char *directory = name[0] == '/' ? NULL : die_string(root, AT_DIRECTORY);
    const char *prefix = module->search.root;
    const char *path = module->path;

    struct dwarf_unit *unit = find_in_package(skeleton, package);
    if (!unit)
        unit = find_in_object(skeleton, directory ? open_split(module, "%s%s/%s", prefix, directory, name)
                                                  : open_split(module, "%s%s", prefix, name));
    /* The build tree may have moved. */
    const char *const names_beside[] = {name, text_file_name(name)};
    for (size_t i = 0; !unit && i < LENGTH_OF(names_beside); i++)
        unit = find_in_object(skeleton, open_split(module, "%s%.*s%s", prefix, (int)(text_file_name(path) - path), path,
                                                   names_beside[i]));
    if (!unit)
        warnings_add(module->warnings, "%s: %s is missing or of another build, so its inlined calls are unknown\n%s",
                     path, name, "put it, or a .dwp package, beside the file");
    return unit ? unit : skeleton;
}
