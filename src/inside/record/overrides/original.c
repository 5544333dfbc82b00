#include "inside/record/overrides/original.h"

#include "core/arch/loader.h"
#include "core/base/error.h"
#include "inside/hook/entry_patch.h"
#include "inside/hook/lock.h"
#include "inside/hook/storage.h"
#include "inside/record/overrides/libc_gate.h"
#include "inside/record/overrides/library.h"
#include "inside/record/overrides/plugin_gate.h"

static struct original *_Atomic newest;

const struct original *original_at(uintptr_t address)
{
    const struct original *original = newest;
    while (original && !(original->address && (original->address == address || original->symbol_address == address)))
        original = original->older;
    return original;
}

const struct original *original_of(uint32_t symbol)
{
    const struct original *oldest = NULL;
    for (const struct original *original = newest; original; original = original->older)
        if (original->symbol == symbol && original->address && entry_patch_find(original->address))
            oldest = original;
    return oldest;
}

const struct original *original_in(const struct link_map *module, uint32_t symbol)
{
    const struct original *original = newest;
    while (original && !(original->address && original->module == module && (!symbol || original->symbol == symbol)))
        original = original->older;
    return original;
}

void originals_prune(void)
{
    for (struct original *original = newest; original; original = original->older) {
        if (original->address && original->is_of_plugin && !entry_patch_find(original->address)) {
            original->address = 0;
            grapnel_hook_remove(original->group, NULL);
        }
    }
}

struct preparation {
    struct original *original;
    uint32_t symbol;
    bool is_of_libc, is_of_plugin;
    enum grapnel_status status;
    struct grapnel_error *error;
};

static void prepare(void *context)
{
    struct preparation *preparation = context;
    struct original *original = preparation->is_of_plugin ? newest : NULL;
    while (original && (original->address || !original->is_of_plugin))
        original = original->older;
    if (!original && (original = storage_allocate(sizeof *original))) {
        original->older = newest;
        newest = original;
    }
    preparation->original = original;
    if (!original)
        preparation->status = FAIL_NO_MEMORY(preparation->error);
    else if ((original->is_of_plugin = preparation->is_of_plugin))
        preparation->status = plugin_gate_make(original, preparation->symbol, preparation->error);
    else if (preparation->is_of_libc)
        preparation->status = libc_gate_make(original, preparation->error);
}

enum grapnel_status original_patch(const struct own_module *module, struct override_patch patch, bool is_plugin,
                                   struct grapnel_error *error)
{
    uintptr_t symbol_address = module->map->l_addr + patch.offset;
    uintptr_t address = patch.is_ifunc ? loader_resolve_ifunc(symbol_address) : symbol_address;
    struct dynamic_symbol override;
    if (original_at(address) || !dynamic_symbol_at(&preloaded.dynamic, patch.symbol, &override))
        return GRAPNEL_OK;
    struct preparation preparation = {.symbol = patch.symbol,
                                      .is_of_plugin = is_plugin,
                                      .is_of_libc = image_segment_at(&preloaded.libc, address),
                                      .error = error};
    if (!engine_locked(prepare, &preparation, false))
        return FAIL(error, GRAPNEL_UNSAFE, "its library was loaded from inside the hook engine");
    TRY(preparation.status);

    struct original *original = preparation.original;
    original->symbol_address = symbol_address;
    original->symbol = patch.symbol;
    original->spares_libc = patch.spares_libc;
    original->module = module->map;
    original->override = preloaded_code_of(&override);
    original->override_size = override.entry.st_size;
    struct grapnel_hook hook = {
        .size = sizeof hook,
        .address = (grapnel_fn)address,
        .replacement = (grapnel_fn)(original->gate_entry ? original->gate_entry : original->override),
        .next = (grapnel_fn *)&original->next,
        .priority = -1,
        .flags = GRAPNEL_HOOK_ENTRY | (is_plugin ? HOOK_OF_IDLE_CODE : 0) |
                 (patch.is_called_directly ? HOOK_OF_DIRECT_CALLS : HOOK_OF_PLAIN_CALLS) |
                 (preparation.is_of_libc ? HOOK_OF_COMPILED_CODE : 0),
    };
    TRY(grapnel_hook_install(&hook, 1, &original->group, error));
    original->address = address;
    return GRAPNEL_OK;
}
