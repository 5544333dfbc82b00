#include "inside/record/modules.h"

#include "core/base/hash.h"
#include "core/base/macros.h"
#include "core/base/system.h"
#include "core/base/text.h"
#include "inside/record/recorder.h"

#include <sys/auxv.h>

#pragma weak _r_debug

struct cursor module_build_id(const struct own_module *module)
{
    struct image image;
    return own_module_image(module, &image) ? image_build_id(&image) : cursor_over(NULL, 0, 0);
}

static bool holds(const struct link_map *map, uintptr_t address)
{
    struct own_module module;
    return own_module_find(address, &module) && module.map == map;
}

bool module_of_program(const struct link_map *map, struct own_module *module)
{
    return own_module_find((uintptr_t)map->l_ld, module) && module->map == map && !own_module_is_vdso(module) &&
           !holds(map, (uintptr_t)module_of_program) && !holds(map, _r_debug.r_brk);
}

uint64_t module_identity(const struct own_module *module)
{
    uint64_t identity = hash_bytes(&module->map->l_addr, sizeof module->map->l_addr, (uintptr_t)module->map->l_ld);
    if (own_module_is_permanent(module))
        return identity;
    struct cursor id = module_build_id(module);
    return hash_bytes(id.data, id.left, hash_string(module->map->l_name, identity));
}

/* The loader keeps a name as it was given, and the directory that it was relative to may have changed since. */
static bool read_mapped_path(const struct own_module *module, char *path, size_t capacity)
{
    struct image image;
    const Elf64_Phdr *first = own_module_image(module, &image) ? image_segment(&image, PT_LOAD) : NULL;
    if (!first)
        return false;
    uintptr_t page_size = getauxval(AT_PAGESZ);
    char link[64];
    struct text text = TEXT_IN(link);
    text_add(&text, "/proc/self/map_files/");
    text_add_number(&text, ROUND_DOWN(image.bias + first->p_vaddr, page_size), 16);
    text_add(&text, "-");
    text_add_number(&text, ROUND_UP(image.bias + first->p_vaddr + first->p_filesz, page_size), 16);
    return system_read_link(link, path, capacity);
}

static const char *name_of(const struct own_module *module)
{
    return own_module_is_executable(module) ? recorder.executable : module->map->l_name;
}

void module_describe(const struct own_module *module, struct module_record *record, size_t path_capacity)
{
    const char *name = name_of(module);
    if (name[0] == '/' || !read_mapped_path(module, record->path, path_capacity))
        text_copy(record->path, path_capacity, name);
    record->bias = module->map->l_addr;
    struct cursor id = module_build_id(module);
    record->build_id_size = (uint8_t)id.left;
    if (id.left)
        memcpy(record->build_id, id.data, id.left);
}

uint32_t module_record(struct process_row *row, struct record_index *index, const struct own_module *module)
{
    _Atomic uint32_t *place = record_index_place(index, module_identity(module));
    if (!place || *place)
        return place ? *place : 0;

    const char *name = name_of(module);
    size_t capacity = name[0] == '/' ? LESSER(strlen(name) + 1, (size_t)ROW_PATH_SIZE) : ROW_PATH_SIZE;
    struct module_record *record = recorder_new_record(row, sizeof *record + capacity);
    if (!record)
        return 0;
    module_describe(module, record, capacity);
    uint32_t offset = recorder_link_record(&row->modules, record);
    *place = offset;
    /* The command opens the file now, as it may be replaced or deleted long before the report. */
    recording_ring(recorder.recording);
    return offset;
}
