#include "inside/hook/resolve.h"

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
    found.address = function ? function->address : found.is_ifunc ? ((uintptr_t(*)(void))value)() : value;
    link->target.address = found.address;
    link->target.size = found.is_ifunc ? 0 : symbol->st_size;
    if (link->is_entry)
        return GRAPNEL_OK;
    link->function = function ? function : hooked_function_add(&found, link->name, link->name_hash);
    return link->function ? hooked_function_remember(link->function, link->replacement, error) : FAIL_NO_MEMORY(error);
}

static enum grapnel_status search_module(struct grapnel_hook_group *group, const struct listed_module *module,
                                         size_t *missing, struct grapnel_error *error)
{
    struct dynamic dynamic;
    if (!dynamic_open(&module->image, &dynamic))
        return GRAPNEL_OK;
    FOR_EACH_LINK (link, group) {
        struct dynamic_symbol symbol;
        if (!dynamic_may_export(&dynamic, link->name_hash) || link->target.address ||
            (link->module ? !module_is(module->path, link->module) : module->is_vdso) ||
            !dynamic_find_export(&dynamic, link->name, link->name_hash, link->version, &symbol))
            continue;
        TRY(take_symbol(link, module->image.bias, &symbol.entry, error));
        --*missing;
    }
    return GRAPNEL_OK;
}

enum grapnel_status group_resolve(struct grapnel_hook_group *group, struct grapnel_error *error)
{
    size_t missing = 0;
    for (size_t i = 0; i < group->count; i++)
        missing += !group->links[i].target.address;
    struct listed_module module;
    for (const struct link_map *map = own_modules_first(); map && missing; map = map->l_next)
        if (own_module_listed(map, &module))
            TRY(search_module(group, &module, &missing, error));
    for (size_t i = 0; i < group->count; i++)
        if (!group->links[i].target.address)
            return FAIL(error, GRAPNEL_NOT_FOUND, "cannot hook ", group->links[i].symbol,
                        ": no loaded module exports it\n", "load its library first, or give an entry hook its address");
    return GRAPNEL_OK;
}
