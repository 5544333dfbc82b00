#include "core/image/own_module.h"

#include "core/base/system.h"
#include "core/base/text.h"
#include "core/image/dynamic.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <sys/auxv.h>

/* A static program may start one that uses musl, with the agent still in LD_PRELOAD. That must load, and do nothing. */
#pragma weak _dl_find_object
#pragma weak _r_debug
#pragma weak gnu_get_libc_version

bool own_module_find(uintptr_t address, struct own_module *module)
{
    struct dl_find_object found;
    if (!_dl_find_object || _dl_find_object((void *)address, &found) != 0)
        return false;
    *module = (struct own_module){(uintptr_t)found.dlfo_map_start, (uintptr_t)found.dlfo_map_end, found.dlfo_link_map};
    return true;
}

bool own_module_is_executable(const struct own_module *module)
{
    return module->map == _r_debug.r_map;
}

bool own_module_is_vdso(const struct own_module *module)
{
    /* By name: getauxval sets errno where there is none, as under valgrind. */
    return text_after(module->map->l_name, "linux-vdso") != NULL;
}

/* Where segments have gaps between them, the loader may give the range of just one, with no header at its start. */
bool own_module_image(const struct own_module *module, struct image *image)
{
    uintptr_t bias = module->map->l_addr;
    if (own_module_is_executable(module)) {
        *image = (struct image){&own_memory, bias, (const Elf64_Phdr *)getauxval(AT_PHDR), getauxval(AT_PHNUM)};
        return true;
    }
    return image_from_header(image, &own_memory, module->start, bias) ||
           (system_is_readable(bias) && image_from_header(image, &own_memory, bias, bias));
}

bool own_image_at(uintptr_t address, struct image *image)
{
    struct own_module module;
    return own_module_find(address, &module) && own_module_image(&module, image);
}

/* dlopen adds to the end of the list. The loader's own entry is there from the start, so nothing before it changes. */
bool own_module_is_permanent(const struct own_module *module)
{
    if (!_r_debug.r_ldbase) /* a static program, which has no such entry */
        return own_module_is_executable(module) || own_module_is_vdso(module);
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
        if (map == module->map)
            return true;
        if (map->l_addr == _r_debug.r_ldbase && map != _r_debug.r_map)
            break;
    }
    return false;
}

grapnel_fn own_module_export(const struct own_module *module, const char *name)
{
    struct image image;
    struct dynamic dynamic;
    struct dynamic_symbol symbol;
    if (!own_module_image(module, &image) || !dynamic_open(&image, &dynamic) ||
        !dynamic_find_export(&dynamic, name, dynamic_hash(name), NULL, &symbol))
        return NULL;
    return (grapnel_fn)(image.bias + symbol.entry.st_value);
}

bool own_program_is_static(void)
{
    return !own_libc_function("malloc");
}

grapnel_fn own_libc_function(const char *name)
{
    /* The address of a function could be a PLT stub's or an interposer's; this string is libc's for certain. */
    struct own_module libc;
    bool is_found = gnu_get_libc_version && own_module_find((uintptr_t)gnu_get_libc_version(), &libc);
    return is_found ? own_module_export(&libc, name) : NULL;
}

struct held_work {
    void (*work)(void *context);
    void *context;
};

static int work_at_first_module(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)info;
    (void)size;
    const struct held_work *held = context;
    held->work(held->context);
    return 1;
}

void own_modules_hold(void (*work)(void *context), void *context)
{
    /* Sanitizers intercept this one, and crash if it is called before they have started. */
    static __typeof__(dl_iterate_phdr) *_Atomic iterate;
    if (!iterate)
        iterate = (__typeof__(&dl_iterate_phdr))own_libc_function("dl_iterate_phdr");
    if (iterate)
        iterate(work_at_first_module, &(struct held_work){work, context});
    else /* a static program */
        work(context);
}

const struct link_map *own_modules_first(void)
{
    return &_r_debug ? _r_debug.r_map : NULL;
}

/* The loader lets a module be found by address only once it is relocated. */
bool own_module_listed(const struct link_map *map, struct listed_module *module)
{
    struct own_module found;
    if (!own_module_find((uintptr_t)map->l_ld, &found) || found.map != map || !own_module_image(&found, &module->image))
        return false;
    module->is_vdso = own_module_is_vdso(&found);
    module->path = own_module_is_executable(&found) ? (const char *)getauxval(AT_EXECFN) : map->l_name;
    return true;
}
