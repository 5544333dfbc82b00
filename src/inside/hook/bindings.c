#include "inside/hook/bindings.h"

#include "core/arch/host.h"
#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/system.h"
#include "core/image/dynamic.h"
#include "inside/hook/chain.h"
#include "inside/hook/code_writer.h"
#include "inside/hook/hooked_function.h"
#include "inside/hook/storage.h"
#include "inside/hook/stub_pool.h"

#include <sys/auxv.h>
#include <sys/mman.h>

enum {
    MANY_HOOKS = 64,
    HOOKS_PER_PAGE = 4
};

/* Read-only pages of one module, made writable at the first write and sealed again once. */
struct sealed_range {
    uintptr_t start, end;
    int protection;
    bool is_open;
};

static enum grapnel_status open_for(struct sealed_range *range, uintptr_t address, struct grapnel_error *error)
{
    if (range->is_open || address < range->start || address >= range->end)
        return GRAPNEL_OK;
    TRY(pages_unseal(range->start, range->end - range->start, range->protection, error));
    range->is_open = true;
    return GRAPNEL_OK;
}

static void seal(struct sealed_range *range)
{
    if (range->is_open)
        pages_seal(range->start, range->end - range->start, range->protection);
}

/* The loader protects only the whole pages of RELRO. */
static struct sealed_range relro_of(const struct image *image)
{
    const Elf64_Phdr *segment = image_segment(image, PT_GNU_RELRO);
    uintptr_t page_size = getauxval(AT_PAGESZ);
    uintptr_t start = segment ? image->bias + segment->p_vaddr : 0;
    uintptr_t end = segment ? start + segment->p_memsz : 0;
    return (struct sealed_range){ROUND_DOWN(start, page_size), ROUND_DOWN(end, page_size), PROT_READ, false};
}

/* Counts the passes over slots. A function whose export was seen just before one is known to be loaded during it. */
static uint32_t pass = 1;

static uintptr_t destination(const struct hooked_function *function, const char *caller_path)
{
    const struct hook_link *first = chain_first_for(function->chain, caller_path);
    return first ? first->replacement : function->address;
}

/* A symbol's type and value cannot change in one store, so an IFUNC stays one, with a resolver of ours. */
static enum grapnel_status value_to_export(struct hooked_function *function, uintptr_t *value,
                                           struct grapnel_error *error)
{
    uintptr_t target = destination(function, NULL);
    if (function->is_ifunc && target != function->address && !function->resolver.code)
        TRY(stub_make(patch_encode_getter, &function->resolver, error));
    if (function->resolver.code)
        *function->resolver.slot = target;
    *value = target == function->address ? function->symbol_address
             : function->is_ifunc        ? function->resolver.code
                                         : target;
    return GRAPNEL_OK;
}

/* Every version of the name that has the same code. */
static enum grapnel_status update_export(struct hooked_function *function, const struct dynamic *dynamic,
                                         struct sealed_range *table, struct grapnel_error *error)
{
    if (function->is_gone)
        return GRAPNEL_OK;
    uintptr_t value = 0;
    TRY(value_to_export(function, &value, error));
    for (struct dynamic_symbol symbol = {0};
         dynamic_next_export(dynamic, function->name, function->name_hash, &symbol);) {
        uintptr_t present = function->bias + symbol.entry.st_value;
        if (present == function->exported)
            function->seen_before_pass = pass;
        if (present == value || present != function->exported)
            continue;
        TRY(open_for(table, symbol.address, error));
        atomic_store_explicit((_Atomic uint64_t *)(symbol.address + offsetof(Elf64_Sym, st_value)),
                              value - function->bias, memory_order_release);
    }
    function->exported = value;
    return GRAPNEL_OK;
}

/* Takes the links from `*link` on, for as long as they are of one module. */
static enum grapnel_status update_run_of_exports(const struct hook_link **link, const struct hook_link *end,
                                                 struct grapnel_error *error)
{
    struct image image;
    struct dynamic dynamic;
    if (!(*link)->function || !hooked_function_open((*link)->function, &image, &dynamic)) {
        ++*link;
        return GRAPNEL_OK;
    }
    const Elf64_Phdr *segment = image_segment_at(&image, dynamic.symbols.address);
    CLEANUP(seal)
    struct sealed_range table = {dynamic.symbols.address, dynamic.symbols.address + dynamic.symbols.left,
                                 segment_protection(&image, segment), false};
    if (segment->p_flags & PF_W)
        table = relro_of(&image);
    /* With several hooks to each page of the table, all of it is about to be copied. */
    size_t table_size =
        dynamic.chains.left && end - *link >= MANY_HOOKS ? dynamic_symbol_count(&dynamic) * sizeof(Elf64_Sym) : 0;
    if (table_size && (size_t)(end - *link) >= table_size / SMALL_PAGE * HOOKS_PER_PAGE && end[-1].function &&
        end[-1].function->bias == image.bias) {
        TRY(open_for(&table, dynamic.symbols.address, error));
        storage_populate((void *)dynamic.symbols.address, table_size);
    }
    for (; *link < end && (*link)->function && (*link)->function->bias == image.bias; ++*link)
        TRY(update_export((*link)->function, &dynamic, &table, error));
    return GRAPNEL_OK;
}

enum grapnel_status bindings_update_exports(const struct grapnel_hook_group *group, struct grapnel_error *error)
{
    for (const struct hook_link *link = group->links; link < group->links + group->count;)
        TRY(update_run_of_exports(&link, group->links + group->count, error));
    return GRAPNEL_OK;
}

/* The program's own modules are searched in the order of their list. For any other, the caller's scope decides, and
 * that is the loader's secret; so it must be the only definition. */
static bool wins_every_lookup(const struct hooked_function *function)
{
    struct own_module definer;
    bool is_permanent = own_module_find(function->symbol_address, &definer) && own_module_is_permanent(&definer);
    struct listed_module module;
    struct dynamic dynamic;
    for (const struct link_map *map = own_modules_first(); map && !(is_permanent && map == definer.map);
         map = map->l_next)
        if (map->l_addr != function->bias && own_module_listed(map, &module) && !module.is_vdso &&
            dynamic_open(&module.image, &dynamic) &&
            dynamic_next_export(&dynamic, function->name, function->name_hash, &(struct dynamic_symbol){0}))
            return false;
    return true;
}

/* Until its first call, a lazy slot leads back into the module's own PLT. */
static bool will_bind_to(struct hooked_function *function, const struct image *image, const struct dynamic *dynamic,
                         const struct dynamic_import *import, uintptr_t value)
{
    bool has_own_definition = import->symbol.entry.st_shndx != SHN_UNDEF && image->bias != function->bias;
    if (!import->is_call || has_own_definition || !image_segment_at(image, value))
        return false;
    struct image definer;
    struct dynamic exports;
    struct dynamic_symbol symbol;
    const char *version = dynamic_version(dynamic, import->symbol.index);
    /* A definition with no version, as in a preloaded library, serves any. */
    return hooked_function_open(function, &definer, &exports) && wins_every_lookup(function) &&
           (dynamic_find_export(&exports, function->name, function->name_hash, version, &symbol) ||
            (dynamic_find_export(&exports, function->name, function->name_hash, NULL, &symbol) &&
             !dynamic_version(&exports, symbol.index))) &&
           function->bias + symbol.entry.st_value == function->exported &&
           (image->bias != function->bias || value != image->bias + import->symbol.entry.st_value);
}

/* NULL for one in code or in a packed struct, which cannot be changed in one store. */
static _Atomic uintptr_t *slot_of(const struct image *image, const struct dynamic_import *import)
{
    uintptr_t address = image->bias + import->offset;
    const Elf64_Phdr *segment = image_segment_at(image, address);
    return segment && (segment->p_flags & PF_W) && address % sizeof address == 0 ? (_Atomic uintptr_t *)address : NULL;
}

void bindings_store(const struct image *image, const struct dynamic_import *import, uintptr_t value)
{
    _Atomic uintptr_t *slot = slot_of(image, import);
    CLEANUP(seal) struct sealed_range relro = relro_of(image);
    if (slot && *slot != value && open_for(&relro, (uintptr_t)slot, NULL) == GRAPNEL_OK)
        *slot = value;
}

static enum grapnel_status update_slot(struct hooked_function *function, const struct listed_module *module,
                                       const struct dynamic *dynamic, const struct dynamic_import *import,
                                       struct sealed_range *relro, struct grapnel_error *error)
{
    _Atomic uintptr_t *slot = slot_of(&module->image, import);
    if (!slot)
        return GRAPNEL_OK;
    uintptr_t value = *slot;
    uintptr_t wanted = destination(function, module->path);
    /* A lazy slot is left to the loader wherever the export table will give it the same. */
    if (value == wanted ||
        !(hooked_function_owns(function, value) ||
          (wanted != destination(function, NULL) && will_bind_to(function, &module->image, dynamic, import, value))))
        return GRAPNEL_OK;
    struct image definer;
    struct dynamic exports;
    if (function->seen_before_pass != pass && !hooked_function_open(function, &definer, &exports))
        return GRAPNEL_OK;
    TRY(open_for(relro, (uintptr_t)slot, error));
    /* The program may be storing its own pointer there just now; the loader, binding it, must not win. */
    if (!atomic_compare_exchange_strong(slot, &value, wanted) && import->is_call)
        *slot = wanted;
    return GRAPNEL_OK;
}

static enum grapnel_status update_module(const struct listed_module *module, struct grapnel_error *error)
{
    struct dynamic dynamic;
    if (!dynamic_open(&module->image, &dynamic))
        return GRAPNEL_OK;
    CLEANUP(seal) struct sealed_range relro = relro_of(&module->image);
    for (struct dynamic_import import; dynamic_next_import(&dynamic, &HOST_CPU, &import);) {
        uintptr_t value;
        memcpy(&value, (const void *)(module->image.bias + import.offset), sizeof value);
        /* Most slots are passed over without touching the pages of their names. */
        if (!hooked_functions_may_own(value) && !(filtered_hook_count && import.is_call))
            continue;
        const char *name = dynamic_import_name(&dynamic, &import);
        uint32_t hash = dynamic_hash(name);
        for (struct hooked_function *function = NULL; (function = hooked_function_named(name, hash, function));)
            TRY(update_slot(function, module, &dynamic, &import, &relro, error));
    }
    return GRAPNEL_OK;
}

enum grapnel_status bindings_update_slots(const struct link_map *first, bool *has_skipped, struct grapnel_error *error)
{
    struct listed_module module;
    enum grapnel_status status = GRAPNEL_OK;
    for (const struct link_map *map = first; map && status == GRAPNEL_OK; map = map->l_next) {
        if (own_module_listed(map, &module))
            status = update_module(&module, error);
        else
            *has_skipped = true;
    }
    pass++;
    return status;
}

static bool leads_to(const struct hook_link *link, uintptr_t value)
{
    const struct hook_link *first = link->function->chain;
    while (first != link && first->replacement != value)
        first = first->lower;
    return first->replacement == value;
}

enum grapnel_reach bindings_reach(const struct hook_link *link, const struct listed_module *module)
{
    struct dynamic dynamic;
    if (link->is_entry || !link_takes_caller(link, module->path))
        return link->is_entry ? GRAPNEL_REACHED : GRAPNEL_LEFT_OUT;
    struct hooked_function *function = link->function;
    enum grapnel_reach reach = module->image.bias == function->bias ? GRAPNEL_BOUND_LOCALLY : GRAPNEL_NO_REFERENCE;
    bool has_tables = dynamic_open(&module->image, &dynamic);
    for (struct dynamic_import import; has_tables && dynamic_next_import(&dynamic, &HOST_CPU, &import);) {
        if (strcmp(dynamic_import_name(&dynamic, &import), function->name) != 0)
            continue;
        _Atomic uintptr_t *slot = slot_of(&module->image, &import);
        if (!slot || !(leads_to(link, *slot) ||
                       (!link->filter && will_bind_to(function, &module->image, &dynamic, &import, *slot))))
            return GRAPNEL_BOUND_ELSEWHERE;
        reach = GRAPNEL_REACHED;
    }
    return reach;
}
