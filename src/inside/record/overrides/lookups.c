/* Nothing here takes a lock: a child of fork may find the loader's list locked for good. So only the modules that came
 * with the program are searched, and the rest is left to the loader. */
#include "inside/record/overrides/lookups.h"

#include "core/arch/host.h"
#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/system.h"
#include "core/base/text.h"
#include "inside/hook/bindings.h"
#include "inside/record/libc_hook.h"
#include "inside/record/overrides/library.h"
#include "inside/record/overrides/original.h"
#include "inside/record/overrides/plugin_gate.h"

#include <dlfcn.h>

DECLARE_NEXT(dlsym);
DECLARE_NEXT(dlvsym);

/* The modules that came with the program, and any that a constructor loaded before the agent started. */
static struct searched_module {
    const struct link_map *map;
    const void *section; /* the dynamic one */
    uint64_t bias;
    struct dynamic dynamic;
} * searched;
static size_t searched_count;

/* The loader has found nothing, and has set its error. Asked again, it might find what is being patched just now. */
#define NOT_FOUND UINTPTR_MAX

struct lookup {
    void *handle;
    const char *name, *version;
    uintptr_t caller;
    const struct link_map *module;  /* the caller's, or NULL */
    struct dynamic_symbol override; /* its index is 0 if the library has none of that name */
};

static struct searched_module open_module(const struct link_map *map)
{
    struct listed_module module;
    struct dynamic dynamic;
    if (map && own_module_listed(map, &module) && !module.is_vdso && dynamic_open(&module.image, &dynamic))
        return (struct searched_module){map, map->l_ld, module.image.bias, dynamic};
    return (struct searched_module){.map = map, .section = map ? map->l_ld : NULL};
}

/* 0 if it has none. */
static uintptr_t search(const struct searched_module *module, const struct lookup *lookup, uint32_t hash)
{
    struct dynamic_symbol symbol;
    return dynamic_may_export(&module->dynamic, hash) &&
                   dynamic_find_export(&module->dynamic, lookup->name, hash, lookup->version, &symbol)
               ? module->bias + symbol.entry.st_value
               : 0;
}

static uintptr_t definition_in(const struct link_map *map, const struct lookup *lookup)
{
    struct searched_module module = open_module(map);
    return search(&module, lookup, dynamic_hash(lookup->name));
}

/* Among the program's own modules but the library: after `after`, if that is one of them. */
static uintptr_t next_definition(const struct link_map *after, const struct lookup *lookup)
{
    uintptr_t address = 0;
    uint32_t hash = dynamic_hash(lookup->name);
    const struct link_map *listed = own_modules_first();
    for (const struct searched_module *module = searched; listed && module < searched + searched_count; module++) {
        if (module->map != listed || module->section != listed->l_ld) /* it has been unloaded */
            continue;
        listed = listed->l_next;
        if (module->map == after)
            address = 0;
        else if (!address && module->map != preloaded.module.map)
            address = search(module, lookup, hash);
    }
    return address;
}

/* A library may keep the code that goes on to the originals in another that it needs. */
static bool serves_library(const struct link_map *map)
{
    struct cursor section = preloaded.dynamic.section;
    bool is_needed = false;
    for (uint64_t name = 0; map && !is_needed && dynamic_next_entry(&section, DT_NEEDED, &name);)
        is_needed = strcmp(text_file_name(dynamic_string(&preloaded.dynamic, name)), text_file_name(map->l_name)) == 0;
    return map &&
           (map == preloaded.module.map || (is_needed && !image_segment_at(&preloaded.libc, (uintptr_t)map->l_ld)));
}

/* Only RTLD_NEXT and RTLD_DEFAULT depend on who asks. It waits for a dlopen that is under way, and so for its patches.
 */
static uintptr_t ask_loader(const struct lookup *lookup)
{
    return (uintptr_t)(lookup->version ? next_dlvsym(lookup->handle, lookup->name, lookup->version)
                                       : next_dlsym(lookup->handle, lookup->name));
}

static uintptr_t way_to(const struct original *original, const struct lookup *lookup)
{
    return !original ? 0 : lookup->module == preloaded.module.map ? original_for_library(original) : original->next;
}

/* The library is first in effect, so whoever it has displaced comes next. */
static uintptr_t next_for_library(const struct lookup *lookup)
{
    const struct original *original = NULL;
    for (const struct link_map *map = own_modules_first(); map != lookup->module && !original; map = map->l_next)
        original = original_at(definition_in(map, lookup));
    uintptr_t address = original ? 0 : next_definition(lookup->module, lookup);
    if (!original && !address)
        address = ask_loader(lookup);
    original = original ? original : address ? original_at(address) : original_of(lookup->override.index);
    if (!original && !address && lookup->override.index)
        return NOT_FOUND;
    return original && original->is_of_plugin ? plugin_dispatcher(original->symbol) : way_to(original, lookup);
}

/* For the library's side, and for a module whose own definition leads to the library: neither may be led back. */
static uintptr_t find_original(const struct lookup *lookup)
{
    if (lookup->handle != RTLD_NEXT)
        return way_to(original_at(ask_loader(lookup)), lookup);
    if (lookup->module == preloaded.module.map)
        return next_for_library(lookup);
    return way_to(original_at(next_definition(lookup->module, lookup)), lookup);
}

/* Whether the command wants such a look-up to get the override. */
static bool tell_once(enum override_request_kind kind, const struct lookup *lookup)
{
    static _Atomic uint64_t told[509];
    uint64_t key = (lookup->caller * 0x9e3779b97f4a7c15 + lookup->override.index) << 2 | (uint64_t)(kind == TELL_MISS)
                                                                                             << 1;
    _Atomic uint64_t *place = &told[key % LENGTH_OF(told)];
    uint64_t known = *place;
    if ((known & ~UINT64_C(1)) != key)
        *place = known = key | override_tell(kind, lookup->caller, 0, lookup->override.index);
    return known & 1;
}

/* A wrapper that asks for the next definition of its own function is one link of a chain, and no miss. */
static uintptr_t observe(const struct lookup *lookup)
{
    bool is_next = lookup->handle == RTLD_NEXT;
    if (lookup->handle == RTLD_DEFAULT || (is_next && lookup->module == own_modules_first())) {
        tell_once(TELL_LOOKUP, lookup);
        return 0;
    }
    uintptr_t address = !is_next                                ? ask_loader(lookup)
                        : definition_in(lookup->module, lookup) ? 0
                                                                : next_definition(lookup->module, lookup);
    if (!address || !tell_once(preloaded_holds(address) ? TELL_LOOKUP : TELL_MISS, lookup) || original_at(address))
        return 0;
    return preloaded_code_of(&lookup->override);
}

/* 0 to let the loader answer. */
static NOINLINE uintptr_t answer(void *handle, const char *name, const char *version, void *caller)
{
    struct own_module module;
    struct lookup lookup = {
        handle,      name, version, (uintptr_t)caller, own_module_find((uintptr_t)caller, &module) ? module.map : NULL,
        {.index = 0}};
    if (!dynamic_next_export(&preloaded.dynamic, name, dynamic_hash(name), &lookup.override))
        lookup.override.index = 0;
    bool is_override = lookup.override.index && ELF64_ST_TYPE(lookup.override.entry.st_info) != STT_OBJECT;
    bool is_behind =
        serves_library(lookup.module) || (is_override && original_at(definition_in(lookup.module, &lookup)));
    uintptr_t address = is_behind ? find_original(&lookup) : is_override ? observe(&lookup) : 0;
    if (address && address != NOT_FOUND)
        next_dlsym(RTLD_DEFAULT, "dlerror"); /* a success clears the last error */
    return address;
}

/* These go on by tail calls, as the loader reads their return address. */
static void *on_dlsym(void *handle, const char *name)
{
    uintptr_t address = answer(handle, name, NULL, __builtin_return_address(0));
    return address == NOT_FOUND ? NULL : address ? (void *)address : next_dlsym(handle, name);
}

static void *on_dlvsym(void *handle, const char *name, const char *version)
{
    uintptr_t address = answer(handle, name, version, __builtin_return_address(0));
    return address == NOT_FOUND ? NULL : address ? (void *)address : next_dlvsym(handle, name, version);
}

enum grapnel_status lookups_start(struct grapnel_error *error)
{
    size_t count = 0;
    for (const struct link_map *map = own_modules_first(); map; map = map->l_next)
        count++;
    if (!(searched = system_allocate(count * sizeof *searched)))
        return FAIL_NO_MEMORY(error);
    for (const struct link_map *map = own_modules_first(); map && searched_count < count; map = map->l_next)
        searched[searched_count++] = open_module(map);
    const struct grapnel_hook hooks[] = {LIBC_HOOK(dlsym), LIBC_HOOK(dlvsym)};
    return grapnel_hook_install(hooks, LENGTH_OF(hooks), NULL, error);
}

void lookups_redirect_imports(const struct link_map *map)
{
    struct listed_module module;
    struct dynamic dynamic;
    bool is_for_library = serves_library(map);
    if ((!is_for_library && !original_in(map, 0)) || !own_module_listed(map, &module) ||
        !dynamic_open(&module.image, &dynamic))
        return;
    for (struct dynamic_import import; dynamic_next_import(&dynamic, &HOST_CPU, &import);) {
        struct lookup lookup = {.name = dynamic_import_name(&dynamic, &import), .module = map};
        if (import.symbol.entry.st_shndx != SHN_UNDEF || definition_in(preloaded.module.map, &lookup))
            continue;
        lookup.version = dynamic_version(&dynamic, import.symbol.index);
        const struct original *original = original_at(next_definition(NULL, &lookup));
        if (original && (is_for_library || original_in(map, original->symbol)))
            bindings_store(&module.image, &import, way_to(original, &lookup));
    }
}

void lookups_bind_to_library(const struct own_module *module, uint32_t symbol)
{
    struct image image;
    struct dynamic dynamic;
    struct dynamic_symbol override;
    if (!own_module_image(module, &image) || !dynamic_open(&image, &dynamic) ||
        !dynamic_symbol_at(&preloaded.dynamic, symbol, &override))
        return;
    for (struct dynamic_import import; dynamic_next_import(&dynamic, &HOST_CPU, &import);)
        if (strcmp(dynamic_import_name(&dynamic, &import),
                   dynamic_string(&preloaded.dynamic, override.entry.st_name)) == 0)
            bindings_store(&image, &import, preloaded_code_of(&override));
}
