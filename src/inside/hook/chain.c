#include "inside/hook/chain.h"

#include "core/base/error.h"
#include "core/image/own_module.h"
#include "inside/hook/entry_patch.h"
#include "inside/hook/hooked_function.h"

size_t filtered_hook_count;

static struct hook_link **head_of(const struct hook_link *link)
{
    return link->is_entry ? &link->patch->chain : &link->function->chain;
}

/* Among equal priorities, the newest runs first. */
enum grapnel_status chain_insert(struct hook_link *link, struct grapnel_error *error)
{
    bool would_loop = link->replacement == link->target.address;
    for (const struct hook_link *other = *head_of(link); other; other = other->lower)
        would_loop |= other->replacement == link->replacement;
    if (would_loop)
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "cannot hook ", link->symbol,
                    ": it already runs that replacement, which would then call itself");
    struct hook_link **place = head_of(link);
    while (*place && (*place)->priority > link->priority)
        place = &(*place)->lower;
    link->lower = *place;
    *place = link;
    link->is_chained = true;
    filtered_hook_count += link->filter != NULL;
    return GRAPNEL_OK;
}

void chain_remove(struct hook_link *link)
{
    struct hook_link **place = head_of(link);
    while (*place != link)
        place = &(*place)->lower;
    *place = link->lower;
    link->is_chained = false;
    filtered_hook_count -= link->filter != NULL;
}

const struct hook_link *chain_first_for(const struct hook_link *link, const char *path)
{
    while (link && (path ? !link_takes_caller(link, path) : link->filter != NULL))
        link = link->lower;
    return link;
}

static bool is_same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool has_same_callers(const struct hook_link *a, const struct hook_link *b)
{
    return a->filter && b->filter && is_same_text(a->filter->callers.text, b->filter->callers.text) &&
           is_same_text(a->filter->except_callers.text, b->filter->except_callers.text);
}

/* The hook that comes after `link` for its callers. False if that is not the same for all of them. */
static bool find_next(const struct hook_link *link, const struct hook_link **next)
{
    *next = link->lower;
    while (*next && (*next)->filter && !has_same_callers(link, *next))
        *next = (*next)->lower;
    if (*next == link->lower)
        return true;
    /* One with no filter is also reached through dlsym, by callers that nobody can know. */
    bool is_unique = link->filter != NULL;
    bool has_caller = false;
    struct listed_module module;
    for (const struct link_map *map = own_modules_first(); map && is_unique; map = map->l_next) {
        if (!own_module_listed(map, &module) || !link_takes_caller(link, module.path))
            continue;
        const struct hook_link *own = chain_first_for(link->lower, module.path);
        is_unique = !has_caller || own == *next;
        has_caller = true;
        *next = own;
    }
    return is_unique;
}

/* A call meets every import hook before any entry hook. */
static bool has_entry_hook_above(const struct hooked_function *function)
{
    const struct entry_patch *patch = function->chain ? entry_patch_find(function->address) : NULL;
    for (const struct hook_link *link = function->chain; patch && patch->chain && link; link = link->lower)
        if (link->priority < patch->chain->priority)
            return true;
    return false;
}

enum grapnel_status chain_check(const struct hook_link *link, struct grapnel_error *error)
{
    bool is_misordered = link->function && has_entry_hook_above(link->function);
    for (const struct hooked_function *other = link->is_entry ? hooked_functions : NULL; other;
         other = other->next_of_all)
        is_misordered |= other->address == link->target.address && has_entry_hook_above(other);
    if (is_misordered)
        return FAIL(error, GRAPNEL_UNSUPPORTED, "cannot hook ", link->symbol,
                    ": an entry hook cannot run before a hook on its imports\n",
                    "give the entry hook the lower priority");
    const struct hook_link *next = NULL;
    for (const struct hook_link *each = *head_of(link); each; each = each->lower)
        if (each->next && !find_next(each, &next))
            return FAIL(error, GRAPNEL_UNSUPPORTED, "cannot hook ", link->symbol,
                        ": one hook's `next` would have to differ between its callers\n",
                        "give the hook with the narrower `callers` the higher priority");
    return GRAPNEL_OK;
}

void chain_set_next(const struct hook_link *link)
{
    const struct hook_link *next = NULL;
    find_next(link, &next);
    if (link->next)
        *link->next = next ? next->replacement : link->is_entry ? link->patch->original : link->function->address;
}

/* From the bottom up, so that whatever a racing thread reads leads down to the original. */
static void publish_from(const struct hook_link *link)
{
    if (!link)
        return;
    publish_from(link->lower);
    chain_set_next(link);
}

void chain_publish(const struct hook_link *link)
{
    const struct hook_link *head = *head_of(link);
    publish_from(head);
    if (link->is_entry)
        *link->patch->slot = head ? head->replacement : link->patch->original;
}
