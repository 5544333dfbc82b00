#include "inside/hook/resolve.h"

#include "core/arch/loader.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/image/dynamic.h"
#include "core/image/own_module.h"
#include "inside/hook/hooked_function.h"

static bool module_is(const char *path, const char *wanted)
{
    const char *file_name = text_file_name(path);
    const char *rest = text_after(file_name, wanted);
    return strcmp(path, wanted) == 0 || (rest && (!*rest || rest == file_name + text_short_name_length(file_name)));
}

/* The symbol may say what an earlier hook wrote there. */
static struct hooked_function *known_function(const struct hook_link *link, uintptr_t bias, uintptr_t value)
{
    struct hooked_function *function = NULL;
    while ((function = hooked_function_named(link->name, link->name_hash, function))) {
        if (function->bias == bias && function->exported == value)
            break;
        function->is_gone = function->symbol_address == value;
    }
    return function;
}

static enum grapnel_status take_symbol(struct hook_link *link, uintptr_t bias, const Elf64_Sym *symbol,
                                       struct grapnel_error *error)
{
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    if (type != STT_FUNC && type != STT_GNU_IFUNC && (type != STT_NOTYPE || !link->is_entry))
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "cannot hook ", link->symbol, ": it is data, not a function");
    uintptr_t value = bias + symbol->st_value;
    struct hooked_function found = {
        .bias = bias, .symbol_address = value, .exported = value, .is_ifunc = type == STT_GNU_IFUNC};
    struct hooked_function *function = known_function(link, bias, value);
    found.address = function ? function->address : found.is_ifunc ? loader_resolve_ifunc(value) : value;
    link->target.address = found.address;
    link->target.size = found.is_ifunc ? 0 : symbol->st_size;
    if (link->is_entry)
        return GRAPNEL_OK;
    link->function = function ? function : hooked_function_add(&found, link->name, link->name_hash);
    return link->function ? hooked_function_remember(link->function, link->replacement, error) : FAIL_NO_MEMORY(error);
}

struct search {
    struct grapnel_hook_group *group;
    size_t missing;
    struct listed_module module;
    struct dynamic dynamic;
};

static enum grapnel_status look_for(struct search *search, struct hook_link *link, struct grapnel_error *error)
{
    struct dynamic_symbol symbol;
    if (link->target.address ||
        (link->module ? !module_is(search->module.path, link->module) : search->module.is_vdso) ||
        !dynamic_find_export(&search->dynamic, link->name, link->name_hash, link->version, &symbol))
        return GRAPNEL_OK;
    search->missing--;
    return take_symbol(link, search->module.image.bias, &symbol.entry, error);
}

/* Goes through whichever are fewer: the module's exports, or the hooks. */
static enum grapnel_status search_module(struct search *search, struct grapnel_error *error)
{
    struct grapnel_hook_group *group = search->group;
    const struct dynamic *dynamic = &search->dynamic;
    size_t bucket_count = dynamic->buckets.left / sizeof(uint32_t);
    if (!bucket_count || bucket_count * 2 > search->missing) {
        FOR_EACH_LINK (link, group)
            if (dynamic_may_export(dynamic, link->name_hash))
                TRY(look_for(search, link, error));
        return GRAPNEL_OK;
    }
    struct cursor hashes = dynamic->chains;
    for (uint32_t left = dynamic_symbol_count(dynamic) - dynamic->first_hashed; left && !hashes.failed; left--) {
        uint32_t hash = (uint32_t)cursor_unsigned(&hashes, sizeof hash);
        for (uint32_t at = *group_bucket(group, hash); at; at = group->links[at - 1].next_in_bucket)
            if ((group->links[at - 1].name_hash | 1) == (hash | 1))
                TRY(look_for(search, &group->links[at - 1], error));
    }
    return GRAPNEL_OK;
}

static enum grapnel_status fail_not_found(const struct hook_link *link, struct grapnel_error *error)
{
    if (own_program_is_static())
        return FAIL(error, GRAPNEL_NOT_FOUND, "cannot hook ", link->symbol, ": the program is statically linked\n",
                    "link it without -static, or give an entry hook its address");
    bool has_module = !link->module;
    struct listed_module module;
    for (const struct link_map *map = own_modules_first(); map && !has_module; map = map->l_next)
        has_module = own_module_listed(map, &module) && module_is(module.path, link->module);
    if (!has_module)
        return FAIL(error, GRAPNEL_NOT_FOUND, "cannot hook ", link->symbol, ": no loaded module has that name\n",
                    "load it first, and give its file name, or its path as the loader has it");
    return FAIL(error, GRAPNEL_NOT_FOUND, "cannot hook ", link->symbol,
                link->module ? ": that module does not export it\n" : ": no loaded module exports it\n",
                link->module ? "check the name, or give an entry hook its address"
                             : "load its library first, or give an entry hook its address");
}

enum grapnel_status group_resolve(struct grapnel_hook_group *group, struct grapnel_error *error)
{
    struct search search = {.group = group};
    FOR_EACH_LINK (link, group)
        search.missing += !link->target.address;
    for (const struct link_map *map = own_modules_first(); map && search.missing; map = map->l_next)
        if (own_module_listed(map, &search.module) && dynamic_open(&search.module.image, &search.dynamic))
            TRY(search_module(&search, error));
    FOR_EACH_LINK (link, group)
        if (!link->target.address)
            return fail_not_found(link, error);
    return GRAPNEL_OK;
}
