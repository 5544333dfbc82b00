/* The public hook API, which hands each call to the one engine of the process. */
#include <grapnel/hook.h>

#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/image/own_module.h"
#include "inside/hook/engine.h"
#include "inside/hook/lock.h"

enum {
    NOTE_OF_ENGINE = 1
};

static struct engine *_Atomic chosen;
static THREAD_LOCAL bool is_in_replacement;

/* Under the loader's lock, which is one that all copies share. */
static void choose_engine(void *unused)
{
    (void)unused;
    struct engine *choice = &own_engine;
    struct listed_module module;
    for (const struct link_map *map = own_modules_first(); map; map = map->l_next) {
        struct cursor note = own_module_listed(map, &module) ? image_note(&module.image, "grapnel", NOTE_OF_ENGINE)
                                                             : cursor_over(NULL, 0, 0);
        uint64_t here = note.address;
        struct engine *other = (struct engine *)(here + (uint64_t)cursor_signed(&note, 4));
        if (!note.failed && other->is_in_use)
            choice = other;
    }
    choice->is_in_use = true;
    chosen = choice;
}

static const struct engine *engine(void)
{
    if (!chosen && !engine_locked(choose_engine, NULL, true))
        choose_engine(NULL);
    return chosen;
}

enum grapnel_status grapnel_hook_install(const struct grapnel_hook *hooks, size_t count,
                                         struct grapnel_hook_group **group, struct grapnel_error *error)
{
    if (group)
        *group = NULL;
    return engine()->install(hooks, count, group, error);
}

enum grapnel_status grapnel_hook_remove(struct grapnel_hook_group *group, struct grapnel_error *error)
{
    if (!group)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "cannot remove hooks: the group is NULL");
    return engine()->remove(group, error);
}

enum grapnel_status grapnel_hook_coverage(const struct grapnel_hook_group *group, size_t index,
                                          struct grapnel_module_reach *modules, size_t capacity, size_t *count,
                                          struct grapnel_error *error)
{
    if (!group || !count || (capacity && !modules))
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "cannot tell a hook's coverage: an argument is NULL");
    return engine()->coverage(group, index, modules, capacity, count, error);
}

bool grapnel_hook_enter(void)
{
    bool was_outside = !is_in_replacement;
    is_in_replacement = true;
    return was_outside;
}

void grapnel_hook_leave(void)
{
    is_in_replacement = false;
}
