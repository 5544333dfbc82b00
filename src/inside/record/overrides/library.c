#include "inside/record/overrides/library.h"

#include "core/arch/loader.h"
#include "core/base/text.h"
#include "inside/record/ask.h"
#include "inside/record/modules.h"
#include "inside/record/recorder.h"

#pragma weak _r_debug

struct preloaded preloaded;

void preloaded_find(void)
{
    own_image_at((uintptr_t)own_libc_function("pthread_self"), &preloaded.libc);
    own_image_at(_r_debug.r_brk, &preloaded.loader);
    own_image_at((uintptr_t)preloaded_find, &preloaded.agent);
    const char *wanted = recorder.library;
    bool was_searched_for = !*text_find(wanted, '/');
    const struct link_map *map = own_modules_first();
    while (map && strcmp(was_searched_for ? text_file_name(map->l_name) : map->l_name, wanted) != 0)
        map = map->l_next;
    if (map && own_module_find((uintptr_t)map->l_ld, &preloaded.module) &&
        own_module_image(&preloaded.module, &preloaded.image))
        dynamic_open(&preloaded.image, &preloaded.dynamic);
}

struct override_request *override_request_begin(enum override_request_kind kind, const struct own_module *module)
{
    struct override_request *request = ask_begin();
    if (request) {
        request->kind = kind;
        request->image = preloaded.told_image;
        module_describe(module, &request->module, ROW_PATH_SIZE);
    }
    return request;
}

bool override_tell(enum override_request_kind kind, uintptr_t address, uint64_t libc_offset, uint32_t symbol)
{
    /* Code that was made at run time counts as the program's. */
    struct own_module module;
    bool is_in_module = own_module_find(address, &module);
    if (!is_in_module && !own_module_find((uintptr_t)own_modules_first()->l_ld, &module))
        return false;
    struct override_request *request = override_request_begin(kind, &module);
    if (!request)
        return false;
    request->symbol = symbol;
    request->offset = is_in_module ? address - module.map->l_addr : 0;
    request->libc_offset = libc_offset;
    if (!ask(request))
        return false;
    bool is_forced = request->patch_count;
    ask_end(request);
    return is_forced;
}

uintptr_t preloaded_code_of(const struct dynamic_symbol *symbol)
{
    uintptr_t address = preloaded.image.bias + symbol->entry.st_value;
    return ELF64_ST_TYPE(symbol->entry.st_info) == STT_GNU_IFUNC ? loader_resolve_ifunc(address) : address;
}
