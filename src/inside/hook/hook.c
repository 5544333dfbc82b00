/* The public hook API: groups of hooks, and the chain that they form on each function. */
#include <grapnel/hook.h>

#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/system.h"
#include "core/base/text.h"
#include "inside/hook/entry_patch.h"
#include "inside/hook/storage.h"

struct hook_link {
    struct hook_link *lower; /* the next to run */
    struct hook_target target;
    struct entry_patch *patch;
    uintptr_t replacement;
    _Atomic uintptr_t *next;
    int priority;
};

struct grapnel_hook_group {
    size_t count;
    struct hook_link links[];
};

/* Holds the pid of its holder, so that the child of a fork can take it from a thread that it does not have. */
static _Atomic uint32_t engine_lock;

static void lock_engine(void)
{
    uint32_t pid = (uint32_t)SYSCALL(getpid);
    while (atomic_exchange(&engine_lock, pid) == pid)
        system_wait(&engine_lock, pid, 100);
}

static void unlock_engine(void)
{
    engine_lock = 0;
    system_wake(&engine_lock);
}

static size_t group_size(size_t count)
{
    return sizeof(struct grapnel_hook_group) + count * sizeof(struct hook_link);
}

/* Every value that a racing thread can read leads down the chain to the original. */
static void point_at(struct entry_patch *patch, struct hook_link *higher, const struct hook_link *lower)
{
    _Atomic uintptr_t *pointer = higher ? higher->next : patch->slot;
    if (pointer)
        *pointer = lower ? lower->replacement : patch->original;
}

/* Among equal priorities, the newest runs first. */
static void chain_insert(struct hook_link *link)
{
    struct hook_link *higher = NULL;
    struct hook_link **place = &link->patch->chain;
    for (; *place && (*place)->priority > link->priority; place = &higher->lower)
        higher = *place;
    link->lower = *place;
    *place = link;
    point_at(link->patch, link, link->lower);
    point_at(link->patch, higher, link);
}

static void chain_remove(struct hook_link *link)
{
    struct hook_link *higher = NULL;
    struct hook_link **place = &link->patch->chain;
    for (; *place != link; place = &higher->lower)
        higher = *place;
    *place = link->lower;
    point_at(link->patch, higher, link->lower);
}

/* Fields that the caller's header did not have are zero. */
static struct grapnel_hook hook_at(const struct grapnel_hook *hooks, size_t index)
{
    struct grapnel_hook hook = {0};
    memcpy(&hook, (const char *)hooks + index * hooks->size, LESSER(hooks->size, sizeof hook));
    return hook;
}

static const char *name_of(const struct grapnel_hook *hook, struct text text)
{
    if (hook->symbol)
        return hook->symbol;
    text_add(&text, "0x");
    text_add_number(&text, (uintptr_t)hook->address, 16);
    return text.data;
}

static enum grapnel_status resolve(const struct grapnel_hook *hook, struct hook_link *link, struct grapnel_error *error)
{
    char buffer[24];
    const char *name = name_of(hook, TEXT_IN(buffer));
    if (!hook->symbol == !hook->address || !hook->replacement)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "cannot hook ", name,
                    ": a hook needs a replacement, and either a symbol or an address");
    if (hook->flags != GRAPNEL_HOOK_ENTRY)
        return FAIL(error, GRAPNEL_UNSUPPORTED, "cannot hook ", name, ": only entry hooks are supported\n",
                    "set flags to GRAPNEL_HOOK_ENTRY");
    if (hook->callers || hook->except_callers)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "cannot hook ", name, ": an entry hook catches every caller\n",
                    "leave callers and except_callers NULL");
    *link = (struct hook_link){
        .target.address = (uintptr_t)hook->address,
        .replacement = (uintptr_t)hook->replacement,
        .next = (_Atomic uintptr_t *)hook->next,
        .priority = hook->priority,
    };
    return hook->symbol ? hook_target_find(hook->symbol, &link->target, error) : GRAPNEL_OK;
}

static bool would_loop(const struct grapnel_hook_group *group, const struct hook_link *link)
{
    for (const struct hook_link *other = link->patch->chain; other; other = other->lower)
        if (other->replacement == link->replacement)
            return true;
    for (const struct hook_link *other = group->links; other < link; other++)
        if (other->patch == link->patch && other->replacement == link->replacement)
            return true;
    return link->replacement == link->target.address;
}

/* Everything that can fail. A patch whose chain is empty only passes calls on, so no hook has run yet. */
static enum grapnel_status patch_functions(const struct grapnel_hook *hooks, struct grapnel_hook_group *group,
                                           struct grapnel_error *error)
{
    for (size_t i = 0; i < group->count; i++) {
        struct hook_link *link = &group->links[i];
        struct grapnel_hook hook = hook_at(hooks, i);
        char buffer[24];
        const char *name = name_of(&hook, TEXT_IN(buffer));
        struct entry_patch *patch = NULL;
        TRY(entry_patch_prepare(link->target, name, &patch, error));
        link->patch = patch;
        if (would_loop(group, link))
            return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "cannot hook ", name,
                        ": it already runs that replacement, which would then call itself");
        TRY(entry_patch_apply(patch, error));
    }
    return GRAPNEL_OK;
}

static void discard(struct grapnel_hook_group *group)
{
    for (size_t i = 0; i < group->count; i++)
        if (group->links[i].patch && !group->links[i].patch->chain)
            entry_patch_revert(group->links[i].patch);
    storage_free(group, group_size(group->count));
}

enum grapnel_status grapnel_hook_install(const struct grapnel_hook *hooks, size_t count,
                                         struct grapnel_hook_group **group, struct grapnel_error *error)
{
    if (group)
        *group = NULL;
    if (!hooks || count == 0 || count > UINT32_MAX || hooks->size < offsetof(struct grapnel_hook, except_callers))
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "cannot install hooks: there are none, or their size is not set\n",
                    "initialise each with GRAPNEL_HOOK");
    lock_engine();
    struct grapnel_hook_group *made = storage_allocate(group_size(count));
    unlock_engine();
    if (!made)
        return FAIL_NO_MEMORY(error);
    made->count = count;

    /* Without our lock: this takes the loader's, whose holder may be installing a hook. */
    enum grapnel_status status = GRAPNEL_OK;
    for (size_t i = 0; i < count && status == GRAPNEL_OK; i++) {
        struct grapnel_hook hook = hook_at(hooks, i);
        status = resolve(&hook, &made->links[i], error);
    }

    lock_engine();
    if (status == GRAPNEL_OK)
        status = patch_functions(hooks, made, error);
    for (size_t i = 0; i < count && status == GRAPNEL_OK; i++)
        chain_insert(&made->links[i]);
    if (status != GRAPNEL_OK)
        discard(made);
    else if (group)
        *group = made;
    unlock_engine();
    return status;
}

enum grapnel_status grapnel_hook_remove(struct grapnel_hook_group *group, struct grapnel_error *error)
{
    if (!group)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "cannot remove hooks: the group is NULL");
    lock_engine();
    for (size_t i = group->count; i-- > 0;)
        chain_remove(&group->links[i]);
    discard(group);
    unlock_engine();
    return GRAPNEL_OK;
}
