#include "inside/hook/engine.h"

#include "core/arch/host.h"
#include "core/base/error.h"
#include "inside/hook/bindings.h"
#include "inside/hook/chain.h"
#include "inside/hook/code_writer.h"
#include "inside/hook/entry_patch.h"
#include "inside/hook/hooked_function.h"
#include "inside/hook/lead_index.h"
#include "inside/hook/loads.h"
#include "inside/hook/lock.h"
#include "inside/hook/resolve.h"

struct request {
    struct grapnel_hook_group *group;
    struct grapnel_error *error;
    enum grapnel_status status;

    /* For coverage. */
    const struct hook_link *link;
    struct grapnel_module_reach *modules;
    size_t capacity, count;
};

/* Export tables bring most hooks to a new module. It needs a pass of its own only for hooks with `callers`, or if it
 * was being loaded during a pass. */
static _Atomic bool new_modules_need_pass;
static bool has_skipped_module;

static enum grapnel_status update_slots(const struct link_map *first, struct grapnel_error *error)
{
    enum grapnel_status status = bindings_update_slots(first, &has_skipped_module, error);
    new_modules_need_pass = filtered_hook_count || has_skipped_module;
    return status;
}

static void update_new_modules(void *first)
{
    /* A hook's `next` depends on its callers, and these may be its first. */
    for (const struct hooked_function *function = hooked_functions; function; function = function->next_of_all)
        if (function->chain && function->chain->lower)
            chain_publish(function->chain);
    has_skipped_module = false;
    update_slots(first, NULL);
}

static load_observer *agent_observer;

static void on_load(const struct link_map *first, bool is_in_other_namespace)
{
    if (new_modules_need_pass && !is_in_other_namespace)
        engine_locked(update_new_modules, (void *)first, false);
    if (agent_observer)
        agent_observer(first, is_in_other_namespace);
}

static bool has_import_hooks(struct grapnel_hook_group *group)
{
    bool has_any = false;
    FOR_EACH_LINK (link, group)
        has_any |= !link->is_entry;
    return has_any;
}

static enum grapnel_status publish(struct grapnel_hook_group *group, struct grapnel_error *error)
{
    FOR_EACH_LINK (link, group)
        chain_publish(link);
    if (!has_import_hooks(group))
        return GRAPNEL_OK;
    new_modules_need_pass = true;
    TRY(bindings_update_exports(group, error));
    return update_slots(own_modules_first(), error);
}

/* All that can be refused. A patch whose slot leads to the original only passes calls on, so no hook has run yet. */
static enum grapnel_status prepare(struct grapnel_hook_group *group, struct grapnel_error *error)
{
    TRY(group_resolve(group, error));
    FOR_EACH_LINK (link, group) {
        struct entry_patch *patch = NULL;
        if (link->is_entry) {
            TRY(entry_patch_prepare(link->target, link->symbol, &patch, error));
            TRY(entry_patch_apply(link->patch = patch, error));
        }
        TRY(chain_insert(link, error));
    }
    FOR_EACH_LINK (link, group)
        TRY(chain_check(link, error));
    return GRAPNEL_OK;
}

static enum grapnel_status withdraw(struct grapnel_hook_group *group, bool was_published, struct grapnel_error *error)
{
    FOR_EACH_LINK (link, group)
        if (link->is_chained)
            chain_remove(link);
    enum grapnel_status status = was_published ? publish(group, error) : GRAPNEL_OK;
    FOR_EACH_LINK (link, group)
        if (link->patch && !link->patch->chain)
            entry_patch_revert(link->patch);
    return status;
}

/* Or a thread could find a replacement, and then read what its `next` held before. */
static void set_nexts_first(struct grapnel_hook_group *group)
{
    if (HOST_KEEPS_LOADS_IN_ORDER)
        return;
    FOR_EACH_LINK (link, group)
        chain_set_next(link);
    code_synchronise();
}

static void install_group(void *context)
{
    struct request *request = context;
    request->status = prepare(request->group, request->error);
    lead_index_drop();
    bool is_prepared = request->status == GRAPNEL_OK;
    if (is_prepared) {
        set_nexts_first(request->group);
        request->status = publish(request->group, request->error);
    }
    if (request->status != GRAPNEL_OK)
        withdraw(request->group, is_prepared, NULL);
}

/* Once, before the first import hook. Without it only a hook with `callers` could go wrong. */
static bool watch_loads(void)
{
    static bool is_watching;
    for (int choice = 0; !is_watching && choice < LOAD_HOOK_CHOICES; choice++) {
        struct grapnel_hook hook = load_hook(choice, on_load);
        struct request request = {0};
        if (group_create(&hook, 1, &request.group, NULL) != GRAPNEL_OK)
            continue;
        install_group(&request);
        is_watching = request.status == GRAPNEL_OK;
        if (!is_watching)
            group_free(request.group);
    }
    return is_watching;
}

static void start_watching(void *is_watching)
{
    *(bool *)is_watching = watch_loads();
}

enum grapnel_status engine_observe_loads(load_observer *observer, struct grapnel_error *error)
{
    bool is_watching = false;
    agent_observer = observer;
    loads_note_present();
    engine_locked(start_watching, &is_watching, true);
    return is_watching ? GRAPNEL_OK
                       : FAIL(error, GRAPNEL_UNSUPPORTED, "the loader cannot be watched for new libraries");
}

static void install_watching_loads(void *context)
{
    struct request *request = context;
    bool needs_word = has_import_hooks(request->group) && !watch_loads();
    FOR_EACH_LINK (link, request->group) {
        if (needs_word && link->filter) {
            request->status =
                FAIL(request->error, GRAPNEL_UNSAFE, "cannot hook ", link->symbol,
                     ": the loader cannot be watched for new callers\n", "install it before any thread starts");
            return;
        }
    }
    install_group(request);
}

static void remove_group(void *context)
{
    struct request *request = context;
    request->status = withdraw(request->group, true, request->error);
}

static void list_reach(void *context)
{
    struct request *request = context;
    struct listed_module module;
    for (const struct link_map *map = own_modules_first(); map; map = map->l_next)
        if (own_module_listed(map, &module) && request->count++ < request->capacity)
            request->modules[request->count - 1] =
                (struct grapnel_module_reach){module.path, bindings_reach(request->link, &module)};
}

static enum grapnel_status fail_reentered(struct grapnel_error *error)
{
    return FAIL(error, GRAPNEL_UNSAFE, "cannot change hooks from a replacement that the hook engine itself has called");
}

static enum grapnel_status install(const struct grapnel_hook *hooks, size_t count, struct grapnel_hook_group **group,
                                   struct grapnel_error *error)
{
    struct request request = {.error = error};
    TRY(group_create(hooks, count, &request.group, error));
    if (!engine_locked(install_watching_loads, &request, true))
        request.status = fail_reentered(error);
    if (request.status != GRAPNEL_OK)
        group_free(request.group);
    else if (group)
        *group = request.group;
    return request.status;
}

static enum grapnel_status remove_and_free(struct grapnel_hook_group *group, struct grapnel_error *error)
{
    struct request request = {.group = group, .error = error};
    if (!engine_locked(remove_group, &request, true))
        return fail_reentered(error);
    group_free(group);
    return request.status;
}

static enum grapnel_status coverage(const struct grapnel_hook_group *group, size_t index,
                                    struct grapnel_module_reach *modules, size_t capacity, size_t *count,
                                    struct grapnel_error *error)
{
    if (index >= group->count)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "cannot tell a hook's coverage: the group has no such index");
    struct request request = {.link = &group->links[index], .modules = modules, .capacity = capacity};
    if (!engine_locked(list_reach, &request, true))
        return fail_reentered(error);
    *count = request.count;
    return GRAPNEL_OK;
}

struct engine own_engine = {sizeof own_engine, 0, install, remove_and_free, coverage};
