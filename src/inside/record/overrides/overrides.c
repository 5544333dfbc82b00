#include "inside/record/overrides/overrides.h"

#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/base/macros.h"
#include "core/base/text.h"
#include "core/layout/invitation.h"
#include "inside/hook/engine.h"
#include "inside/record/ask.h"
#include "inside/record/libc_hook.h"
#include "inside/record/modules.h"
#include "inside/record/overrides/library.h"
#include "inside/record/overrides/lookups.h"
#include "inside/record/overrides/original.h"
#include "inside/record/recorder.h"

#include <dlfcn.h>

/* Of the file name that this thread last opened with RTLD_DEEPBIND. libc's own loads do not pass through dlopen. */
static THREAD_LOCAL uint64_t deepbind_hash;

static uint64_t hash_file_name(const char *path)
{
    const char *name = text_file_name(path);
    return hash_bytes(name, strlen(name), 0);
}

/* These go on by tail calls, as the loader reads their return address. */
DECLARE_NEXT(dlopen);
static void *on_dlopen(const char *path, int flags)
{
    deepbind_hash = path && (flags & RTLD_DEEPBIND) ? hash_file_name(path) : 0;
    return next_dlopen(path, flags);
}

DECLARE_NEXT(dlmopen);
static void *on_dlmopen(Lmid_t namespace, const char *path, int flags)
{
    deepbind_hash = path && (flags & RTLD_DEEPBIND) ? hash_file_name(path) : 0;
    return next_dlmopen(namespace, path, flags);
}

static uint32_t flags_of(const struct own_module *module)
{
    return (own_module_is_executable(module) ? LOAD_OF_EXECUTABLE : 0) |
           (module->map == preloaded.module.map ? LOAD_OF_LIBRARY : 0) |
           (image_segment_at(&preloaded.libc, (uintptr_t)module->map->l_ld) ? LOAD_OF_LIBC : 0);
}

/* False if it needs a request of its own. */
static bool add_other(struct override_request *request, const struct own_module *module)
{
    struct other_module *other = &request->others[LESSER(request->other_count, OTHERS_PER_REQUEST - 1U)];
    const char *path = module->map->l_name;
    if (request->other_count >= OTHERS_PER_REQUEST || path[0] != '/' || strlen(path) >= sizeof other->path)
        return false;
    struct cursor id = module_build_id(module);
    other->flags = (uint8_t)flags_of(module);
    other->build_id_size = (uint8_t)id.left;
    if (id.left)
        memcpy(other->build_id, id.data, id.left);
    text_copy(other->path, sizeof other->path, path);
    request->other_count++;
    return true;
}

/* Takes some modules off `*rest`, tells of them, and counts them in `*number`. Returns a bit for each that may have
 * something to patch; modules 64 apart share one. */
static uint64_t tell_modules(const struct link_map **rest, uint32_t flags, unsigned *number)
{
    struct own_module module;
    bool is_of_program = module_of_program(*rest, &module);
    *rest = (*rest)->l_next;
    if (!is_of_program)
        return 0;
    unsigned first = (*number)++;
    struct override_request *request = override_request_begin(TELL_MODULE, &module);
    if (!request)
        return 0;
    request->flags = flags | flags_of(&module);
    request->other_count = 0;
    for (; *rest; *rest = (*rest)->l_next) {
        is_of_program = module_of_program(*rest, &module);
        if (is_of_program && !add_other(request, &module))
            break;
        *number += is_of_program;
    }
    if (!ask(request))
        return 0;
    preloaded.told_image = request->image;
    uint64_t with_patches = request->with_patches;
    ask_end(request);
    return with_patches << first % 64 | with_patches >> -first % 64;
}

static void tell_refusal(const struct own_module *module, uint64_t offset, const char *why)
{
    struct override_request *request = override_request_begin(TELL_REFUSAL, module);
    if (!request)
        return;
    request->offset = offset;
    text_copy(request->refusal, sizeof request->refusal, why);
    if (ask(request))
        ask_end(request);
}

static void patch_module(const struct own_module *module, bool is_plugin)
{
    for (uint32_t next = 0, count = PATCHES_PER_REQUEST; count == PATCHES_PER_REQUEST;) {
        struct override_request *request = override_request_begin(ASK_PATCHES, module);
        if (!request)
            return;
        request->next_patch = next;
        if (!ask(request))
            return;
        next = request->next_patch;
        count = LESSER(request->patch_count, (uint32_t)PATCHES_PER_REQUEST);
        struct grapnel_error error;
        for (uint32_t i = 0; i < count; i++)
            if (request->patches[i].is_of_imports)
                lookups_bind_to_library(module, request->patches[i].symbol);
            else if (original_patch(module, request->patches[i], is_plugin, &error) != GRAPNEL_OK)
                tell_refusal(module, request->patches[i].offset, error.message);
        ask_end(request);
    }
}

/* All are told of first: what to patch in one depends on what the others export. */
static void take_modules(const struct link_map *first, uint32_t flags)
{
    uint64_t with_patches = 0;
    unsigned number = 0;
    for (const struct link_map *rest = first; rest;)
        with_patches |= tell_modules(&rest, rest == first ? flags : flags & ~(uint32_t)LOAD_BEGINS_GROUP, &number);
    if (!with_patches || !preloaded.module.map)
        return;
    number = 0;
    struct own_module module;
    for (const struct link_map *map = first; map; map = map->l_next)
        if (module_of_program(map, &module) && (with_patches >> number++ % 64 & 1))
            patch_module(&module, flags & LOAD_BEGINS_GROUP);
    for (const struct link_map *map = first; map; map = map->l_next)
        lookups_redirect_imports(map);
}

static void on_load(const struct link_map *first, bool is_in_other_namespace)
{
    uint32_t flags = LOAD_BEGINS_GROUP | (deepbind_hash == hash_file_name(first->l_name) ? LOAD_WITH_DEEPBIND : 0) |
                     (is_in_other_namespace ? LOAD_IN_OTHER_NAMESPACE : 0);
    deepbind_hash = 0;
    originals_prune();
    take_modules(first, flags);
}

enum grapnel_status overrides_start(char *const *environment, struct grapnel_error *error)
{
    preloaded_find();
    if (preloaded.module.map) {
        const struct grapnel_hook hooks[] = {LIBC_HOOK(dlopen), LIBC_HOOK(dlmopen)};
        TRY(grapnel_hook_install(hooks, LENGTH_OF(hooks), NULL, error));
        TRY(lookups_start(error));
        TRY(engine_observe_loads(on_load, error));
    }
    uint32_t lack =
        LOAD_WITHOUT_LIBRARY | (environment_preloads(environment, recorder.library) ? 0 : LOAD_WITHOUT_VARIABLE);
    take_modules(own_modules_first(), preloaded.module.map ? 0 : lack);
    return GRAPNEL_OK;
}
