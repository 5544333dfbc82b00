/* Lists a process's modules from its mappings, and says where each lies. */
#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/base/system.h"
#include "core/base/text.h"
#include "outside/support/files.h"
#include "outside/symbols/rooted_path.h"
#include "outside/target/user/user_target.h"

#include <limits.h>

enum {
    MAX_SEGMENTS = 256,
    MAX_NOTES = 16 << 10,
    MAX_MODULES = 1 << 16
};

void user_read_auxiliary(struct user_target *user, struct cursor vector)
{
    user->auxiliary = (struct auxiliary){0};
    for (uint64_t type; (type = cursor_unsigned(&vector, sizeof type)) != AT_NULL;) {
        uint64_t value = cursor_unsigned(&vector, sizeof value);
        uint64_t *field = type == AT_ENTRY          ? &user->auxiliary.entry
                          : type == AT_PHDR         ? &user->auxiliary.segments
                          : type == AT_SYSINFO_EHDR ? &user->auxiliary.vdso
                          : type == AT_EXECFN       ? &user->auxiliary.file_name
                          : type == AT_BASE         ? &user->auxiliary.loader
                                                    : NULL;
        if (field)
            *field = value;
    }
}

void user_read_path(struct user_target *user, uint64_t address, char path[PATH_MAX])
{
    size_t length = 0;
    while (length < PATH_MAX - 1 && memory_read(&user->target.memory, address + length, &path[length], 1) &&
           path[length])
        length++;
    path[length] = '\0';
}

/* Moves `image`, which has no bias yet, to `start`. */
static bool measure(struct image *image, uint64_t start, uint64_t entry, struct module_shape *shape)
{
    *shape = (struct module_shape){0};
    if (image->segment_count > MAX_SEGMENTS || !image_extent(image, &shape->start, &shape->end))
        return false;
    shape->bias = image->bias = start ? start - shape->start : 0;
    shape->entry = shape->bias + entry;
    const Elf64_Phdr *first = image_segment(image, PT_LOAD);
    for (const Elf64_Phdr *segment = image->segments; segment < image->segments + image->segment_count; segment++) {
        if (segment->p_type == PT_DYNAMIC)
            shape->dynamic = shape->bias + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && segment->p_filesz && segment != first)
            shape->last_segment = shape->bias + segment->p_vaddr;
    }
    return image_extent(image, &shape->start, &shape->end);
}

/* A core holds only the first page of a segment, so each note is shown to the reader as a segment of its own. */
static struct build_id build_id_in_memory(const struct image *image)
{
    struct cursor id = cursor_over(NULL, 0, 0);
    for (size_t i = 0; i < image->segment_count && !id.left; i++) {
        const Elf64_Phdr *note = &image->segments[i];
        const Elf64_Phdr pair[] = {
            *note, {.p_type = PT_LOAD, .p_flags = PF_R, .p_vaddr = note->p_vaddr, .p_memsz = note->p_filesz}};
        if (note->p_type == PT_NOTE && note->p_filesz <= MAX_NOTES)
            id = image_build_id(&(struct image){image->memory, image->bias, pair, LENGTH_OF(pair)});
    }
    return build_id_from(id.data, id.left);
}

bool user_shape_in_memory(struct user_target *user, uint64_t start, struct module_shape *shape)
{
    struct memory *memory = &user->target.memory;
    Elf64_Ehdr header;
    struct image image;
    if (!memory_read(memory, start, &header, sizeof header) || header.e_phnum > MAX_SEGMENTS ||
        !image_from_header(&image, memory, start, 0) || !measure(&image, start, header.e_entry, shape))
        return false;
    shape->loaded = (struct loaded_module){.build_id = build_id_in_memory(&image), .has_header_in_memory = true};
    return true;
}

bool user_shape_in_file(struct user_target *user, const char *path, bool is_program, uint64_t start,
                        struct module_shape *shape)
{
    const struct target_options *options = &user->target.options;
    bool is_given = is_program && options->executable;
    const char *root = options->sysroot && !is_given ? options->sysroot : "";
    CLEANUP(elf_file_close) struct elf_file file = {0};
    if (rooted_open_elf(&file, root, is_given ? options->executable : path, NULL) != GRAPNEL_OK)
        return false;
    GElf_Ehdr header = elf_file_header(&file);
    size_t size = 0;
    const char *bytes = elf_rawfile(file.elf, &size);
    struct buffer_memory whole = buffer_memory_over(bytes, size, 0);
    struct image image;
    return header.e_machine == user->target.cpu->elf_machine && image_from_header(&image, &whole.memory, 0, 0) &&
           measure(&image, start, header.e_entry, shape);
}

bool user_add_module(struct user_target *user, const char *path, const struct module_shape *shape)
{
    static const char deleted[] = " (deleted)";
    struct target *target = &user->target;
    if (target->modules.count == MAX_MODULES)
        return true;
    size_t length = strnlen(path, PATH_MAX);
    const char *id = shape->loaded.build_id.hex;
    uint64_t key = hash_bytes(path, length, hash_string(id, shape->start));
    struct loaded_module *loaded = table_find(&user->loaded, key);
    if (!loaded) {
        if (!(loaded = table_add(&user->loaded, key, arena_allocate(&target->arena, sizeof *loaded))))
            return false;
        *loaded = shape->loaded;
        loaded->entry = shape->entry;
        loaded->is_deleted = text_ends_with(path, length, deleted);
        loaded->is_program = user->auxiliary.entry - shape->start < shape->end - shape->start;
    }
    const char *kept = arena_string(&target->moment, path, length - (loaded->is_deleted ? strlen(deleted) : 0));
    return kept && VECTOR_ADD(&target->modules, (struct target_module){shape->start, shape->end, shape->bias, kept,
                                                                       loaded->module, loaded});
}

/* As it was started, so by the name of a link. A descriptor's path says nothing. */
static void name_program(struct user_target *user, const struct target_module *program)
{
    struct target *target = &user->target;
    char path[PATH_MAX];
    user_read_path(user, user->auxiliary.file_name, path);
    bool is_telling = text_file_name(path)[0] && !text_after(path, "/dev/fd/") && !text_after(path, "/proc/");
    const char *name = is_telling ? path : program && !target->name ? program->path : NULL;
    if (name && (!target->name || strcmp(target->name, text_file_name(name)) != 0))
        target->name = arena_string(&target->arena, text_file_name(name), NAME_MAX);
}

enum grapnel_status user_finish_modules(struct user_target *user, struct grapnel_error *error)
{
    struct target *target = &user->target;
    struct module_shape shape;
    if (user->auxiliary.vdso && user_shape_in_memory(user, user->auxiliary.vdso, &shape) &&
        !user_add_module(user, VDSO_PATH, &shape))
        return FAIL_NO_MEMORY(error);
    target_sort_modules(target);
    struct target_module *program = target_module_at(target, user->auxiliary.entry);
    name_program(user, program);
    return program && target->options.executable ? target_module_file(target, program, error) : GRAPNEL_OK;
}

/* The mappings of one file that follow each other, from `first` on. */
struct run {
    const struct mapping *first, *end;
    bool is_executable;
};

static struct run run_from(const struct mapping_list *list, const struct mapping *first)
{
    struct run run = {first, first, false};
    const struct mapping *last = list->mappings.items + list->mappings.count;
    for (; run.end < last && run.end - first < MAX_SEGMENTS && !strcmp(run.end->path, first->path); run.end++)
        run.is_executable |= run.end->is_executable;
    return run;
}

/* A program may also map an ELF file just to read it, and then it does so in one piece. */
static bool is_laid_out(const struct mapping_list *list, const struct mapping *first, const struct module_shape *shape)
{
    const struct mapping *last = mapping_at(list, shape->last_segment);
    return !shape->last_segment || (last && last != first && !strcmp(last->path, first->path));
}

static bool shape_of(struct user_target *user, const struct mapping_list *list, const struct mapping *first,
                     struct module_shape *shape)
{
    struct run run = run_from(list, first);
    /* Reading a device's memory can have effects, and reading a file's can block. */
    if (!user->dumped_at && !run.is_executable && run.end - first == 1)
        return false;
    if (!user->dumped_at && text_after(first->path, "/dev/") && !text_after(first->path, "/dev/shm/"))
        return false;
    if (user->target.memory.view(&user->target.memory, first->start, sizeof(Elf64_Ehdr)))
        return user_shape_in_memory(user, first->start, shape) && is_laid_out(list, first, shape);
    bool is_program = user->auxiliary.entry - first->start < run.end[-1].end - first->start;
    if (user->dumped_at && user_shape_in_file(user, first->path, is_program, first->start, shape) &&
        is_laid_out(list, first, shape))
        return true;
    *shape = (struct module_shape){.start = first->start, .end = run.end[-1].end, .bias = first->start};
    return run.is_executable;
}

enum grapnel_status user_modules_from_mappings(struct user_target *user, const struct mapping_list *list,
                                               struct grapnel_error *error)
{
    user->target.modules.count = 0;
    bool has_room = true;
    uint64_t covered = 0;
    VECTOR_FOR_EACH (mapping, &list->mappings) {
        struct module_shape shape;
        if (mapping->offset || mapping->path[0] != '/' || mapping->start < covered || mapping->end <= mapping->start ||
            !shape_of(user, list, mapping, &shape))
            continue;
        shape.loaded.first_mapping_end = mapping->end;
        covered = shape.end;
        has_room &= user_add_module(user, mapping->path, &shape);
    }
    return has_room ? user_finish_modules(user, error) : FAIL_NO_MEMORY(error);
}

static void free_loaded(void *pointer)
{
    struct loaded_module *loaded = pointer;
    section_rules_free(&loaded->rules);
    file_image_close(&loaded->file);
}

void user_close(struct user_target *user)
{
    table_free(&user->loaded, free_loaded);
}
