#include "inside/record/overrides/lookups.h"

#include "core/arch/host.h"
#include "core/base/macros.h"
#include "inside/hook/bindings.h"
#include "inside/hook/lock.h"
#include "inside/record/libc_hook.h"
#include "inside/record/overrides/library.h"
#include "inside/record/overrides/original.h"

#include <dlfcn.h>

DECLARE_NEXT(dlsym);
DECLARE_NEXT(dlvsym);

struct lookup {
    void *handle;
    const char *name, *version;
    uintptr_t caller;
    const struct original *original; /* the answer, if that is a patched function */
};

/* 0 if it has none. */
static uintptr_t definition_in(const struct link_map *map, const struct lookup *lookup)
{
    struct listed_module module;
    struct dynamic dynamic;
    struct dynamic_symbol symbol;
    return own_module_listed(map, &module) && !module.is_vdso && dynamic_open(&module.image, &dynamic) &&
                   dynamic_find_export(&dynamic, lookup->name, dynamic_hash(lookup->name), lookup->version, &symbol)
               ? module.image.bias + symbol.entry.st_value
               : 0;
}

static uintptr_t first_definition_from(const struct link_map *map, const struct lookup *lookup, bool skips_library)
{
    uintptr_t address = 0;
    for (; map && !address; map = map->l_next)
        address = skips_library && map == preloaded.module.map ? 0 : definition_in(map, lookup);
    return address;
}

static bool find_override(const char *name, struct dynamic_symbol *symbol)
{
    symbol->index = 0;
    return dynamic_next_export(&preloaded.dynamic, name, dynamic_hash(name), symbol);
}

/* The library is first in effect, so whoever it has displaced comes next, and must not lead back to it. */
static void find_next(void *context)
{
    struct lookup *lookup = context;
    struct own_module caller;
    if (!own_module_find(lookup->caller, &caller))
        return;
    if (caller.map != preloaded.module.map) {
        bool is_displaced = original_at(definition_in(caller.map, lookup));
        lookup->original = original_at(first_definition_from(caller.map->l_next, lookup, is_displaced));
        return;
    }
    for (const struct link_map *map = own_modules_first(); map != caller.map && !lookup->original; map = map->l_next)
        lookup->original = original_at(definition_in(map, lookup));
    if (lookup->original)
        return;
    uintptr_t next = first_definition_from(caller.map->l_next, lookup, false);
    struct dynamic_symbol override;
    lookup->original = next                                     ? original_at(next)
                       : find_override(lookup->name, &override) ? original_of(override.index)
                                                                : NULL;
}

/* Only RTLD_NEXT and RTLD_DEFAULT depend on who asks. */
static uintptr_t ask_loader(const struct lookup *lookup)
{
    return (uintptr_t)(lookup->version ? next_dlvsym(lookup->handle, lookup->name, lookup->version)
                                       : next_dlsym(lookup->handle, lookup->name));
}

static void tell_once(enum override_request_kind kind, uintptr_t caller, uint32_t symbol)
{
    static _Atomic uint64_t told[509];
    uint64_t key = (caller * 0x9e3779b97f4a7c15 + symbol) << 1 | (kind == TELL_MISS);
    if (atomic_exchange(&told[key % LENGTH_OF(told)], key) != key)
        override_tell(kind, caller, symbol);
}

static void observe(const struct lookup *lookup)
{
    struct dynamic_symbol override;
    struct own_module caller;
    if (!find_override(lookup->name, &override))
        return;
    if (lookup->handle == RTLD_DEFAULT || (lookup->handle == RTLD_NEXT && own_module_find(lookup->caller, &caller) &&
                                           own_module_is_executable(&caller))) {
        tell_once(TELL_LOOKUP, lookup->caller, override.index);
    } else if (lookup->handle != RTLD_NEXT) {
        uintptr_t address = ask_loader(lookup);
        if (address)
            tell_once(preloaded_holds(address) ? TELL_LOOKUP : TELL_MISS, lookup->caller, override.index);
    }
}

/* NULL to let the loader answer. */
static NOINLINE void *answer(void *handle, const char *name, const char *version, void *caller)
{
    struct lookup lookup = {handle, name, version, (uintptr_t)caller, NULL};
    bool is_library = preloaded_holds(lookup.caller);
    if (handle == RTLD_NEXT)
        own_modules_hold(find_next, &lookup);
    else if (is_library)
        lookup.original = original_at(ask_loader(&lookup));
    if (!is_library && !lookup.original)
        observe(&lookup);
    if (!lookup.original)
        return NULL;
    next_dlsym(RTLD_DEFAULT, "dlerror"); /* a success clears the last error */
    return (void *)original_for_library(lookup.original);
}

/* These go on by tail calls, as the loader reads their return address. */
static void *on_dlsym(void *handle, const char *name)
{
    void *address = answer(handle, name, NULL, __builtin_return_address(0));
    return address ? address : next_dlsym(handle, name);
}

static void *on_dlvsym(void *handle, const char *name, const char *version)
{
    void *address = answer(handle, name, version, __builtin_return_address(0));
    return address ? address : next_dlvsym(handle, name, version);
}

enum grapnel_status lookups_start(struct grapnel_error *error)
{
    const struct grapnel_hook hooks[] = {LIBC_HOOK(dlsym), LIBC_HOOK(dlvsym)};
    return grapnel_hook_install(hooks, LENGTH_OF(hooks), NULL, error);
}

static void redirect_imports(void *unused)
{
    (void)unused;
    struct dynamic dynamic = preloaded.dynamic;
    for (struct dynamic_import import; dynamic_next_import(&dynamic, &HOST_CPU, &import);) {
        struct lookup lookup = {.name = dynamic_import_name(&dynamic, &import)};
        if (import.symbol.entry.st_shndx != SHN_UNDEF)
            continue;
        lookup.version = dynamic_version(&dynamic, import.symbol.index);
        const struct original *original = original_at(first_definition_from(own_modules_first(), &lookup, true));
        if (original)
            bindings_store(&preloaded.image, &import, original_for_library(original));
    }
}

void lookups_redirect_imports(void)
{
    engine_locked(redirect_imports, NULL, false);
}
