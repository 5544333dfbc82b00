#include "inside/hook/link.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/system.h"
#include "core/base/text.h"
#include "core/image/dynamic.h"
#include "inside/hook/storage.h"

enum {
    ADDRESS_TEXT_SIZE = sizeof "0x0123456789abcdef"
};

/* Fields that the caller's header did not have are zero. */
static struct grapnel_hook hook_at(const struct grapnel_hook *hooks, size_t index)
{
    struct grapnel_hook hook = {0};
    memcpy(&hook, (const char *)hooks + index * hooks->size, LESSER(hooks->size, sizeof hook));
    return hook;
}

static size_t string_size(const char *string)
{
    return string ? strlen(string) + 1 : 0;
}

static bool has_parts(const char *symbol)
{
    while (*symbol && *symbol != '!' && *symbol != '@')
        symbol++;
    return *symbol;
}

/* A symbol with parts is kept twice: whole for messages, and cut. Room that is not used is never touched. */
static size_t extra_size(const struct grapnel_hook *hook)
{
    size_t patterns = string_size(hook->callers) + string_size(hook->except_callers);
    size_t size = hook->symbol ? 2 * string_size(hook->symbol) : ADDRESS_TEXT_SIZE;
    return size + (patterns ? sizeof(void *) + sizeof(struct caller_filter) + patterns : 0);
}

static char *copy_string(char **room, const char *string)
{
    char *copy = *room;
    size_t size = strlen(string) + 1;
    *room += size;
    memcpy(copy, string, size); /* NOLINT(clang-analyzer-core.NonNullParamChecker): it doubts the rounding of `room` */
    return copy;
}

/* Ends `string` at `separator`, and returns what followed; NULL if there is none. */
static char *cut_at(char *string, char separator)
{
    char *end = string + (text_find(string, separator) - string);
    if (!*end)
        return NULL;
    *end = '\0';
    return end + 1;
}

static void copy_symbol(const struct grapnel_hook *hook, char **room, struct hook_link *link)
{
    if (!hook->symbol) {
        struct text text = text_in(*room, ADDRESS_TEXT_SIZE);
        text_add(&text, "0x");
        text_add_number(&text, (uintptr_t)hook->address, 16);
        link->symbol = text.data;
        *room += ADDRESS_TEXT_SIZE;
        return;
    }
    link->name = link->symbol = copy_string(room, hook->symbol);
    if (!has_parts(hook->symbol))
        return;
    char *parts = copy_string(room, hook->symbol);
    char *name = cut_at(parts, '!');
    link->module = name ? parts : NULL;
    name = name ? name : parts;
    link->version = cut_at(name, '@');
    link->version += link->version && *link->version == '@';
    link->name = name;
}

static enum grapnel_status check(const struct grapnel_hook *hook, const struct hook_link *link,
                                 struct grapnel_error *error)
{
    const char *problem = NULL;
    if (!hook->symbol == !hook->address || !hook->replacement)
        problem = "a hook needs a replacement, and either a symbol or an address";
    else if (hook->flags & ~(GRAPNEL_HOOK_ENTRY | HOOK_KNOWLEDGE))
        problem = "it has a flag that this version of grapnel does not know";
    else if (link->is_entry && link->filter)
        problem =
            "an entry hook catches every caller\nleave callers and except_callers NULL, or drop GRAPNEL_HOOK_ENTRY";
    else if (!link->is_entry && hook->address)
        problem = "only an entry hook takes an address\nset flags to GRAPNEL_HOOK_ENTRY";
    return problem ? FAIL(error, GRAPNEL_INVALID_ARGUMENT, "cannot hook ", link->symbol, ": ", problem) : GRAPNEL_OK;
}

static enum grapnel_status fill_link(const struct grapnel_hook *hook, char **room, struct hook_link *link,
                                     struct grapnel_error *error)
{
    link->replacement = (uintptr_t)hook->replacement;
    link->next = (_Atomic uintptr_t *)hook->next;
    link->priority = hook->priority;
    link->is_entry = hook->flags & GRAPNEL_HOOK_ENTRY;
    link->target = (struct hook_target){(uintptr_t)hook->address, 0, hook->flags & HOOK_KNOWLEDGE};
    if (hook->callers || hook->except_callers) {
        link->filter = (struct caller_filter *)ROUND_UP((uintptr_t)*room, sizeof(void *));
        *room = (char *)(link->filter + 1);
    }
    copy_symbol(hook, room, link);
    link->name_hash = link->name ? dynamic_hash(link->name) : 0;
    TRY(check(hook, link, error));
    if (hook->callers)
        TRY(pattern_compile(&link->filter->callers, copy_string(room, hook->callers), error));
    if (hook->except_callers)
        TRY(pattern_compile(&link->filter->except_callers, copy_string(room, hook->except_callers), error));
    return GRAPNEL_OK;
}

enum grapnel_status group_create(const struct grapnel_hook *hooks, size_t count, struct grapnel_hook_group **group,
                                 struct grapnel_error *error)
{
    if (!hooks || count == 0 || count >= UINT32_MAX || hooks->size < offsetof(struct grapnel_hook, except_callers))
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "cannot install hooks: there are none, or their size is not set\n",
                    "initialise each with GRAPNEL_HOOK");
    size_t bucket_count = (size_t)4 << (63 - __builtin_clzll(count));
    size_t fixed_size = sizeof **group + count * sizeof(struct hook_link) + bucket_count * sizeof(uint32_t);
    size_t extra = 0;
    for (size_t i = 0; i < count; i++) {
        struct grapnel_hook hook = hook_at(hooks, i);
        extra += extra_size(&hook);
    }
    struct grapnel_hook_group *made = system_allocate(fixed_size + extra);
    if (!made)
        return FAIL_NO_MEMORY(error);
    storage_populate(made, fixed_size + extra / 2);
    *made = (struct grapnel_hook_group){fixed_size + extra, count, (uint32_t *)&made->links[count], bucket_count};
    char *room = (char *)made + fixed_size;
    for (size_t i = 0; i < count; i++) {
        struct grapnel_hook hook = hook_at(hooks, i);
        enum grapnel_status status = fill_link(&hook, &room, &made->links[i], error);
        if (status != GRAPNEL_OK) {
            group_free(made);
            return status;
        }
        uint32_t *bucket = group_bucket(made, made->links[i].name_hash);
        made->links[i].next_in_bucket = *bucket;
        *bucket = (uint32_t)i + 1;
    }
    *group = made;
    return GRAPNEL_OK;
}

void group_free(struct grapnel_hook_group *group)
{
    FOR_EACH_LINK (link, group) {
        if (link->filter) {
            pattern_free(&link->filter->callers);
            pattern_free(&link->filter->except_callers);
        }
    }
    system_free(group, group->size);
}

bool link_takes_caller(const struct hook_link *link, const char *path)
{
    const struct caller_filter *filter = link->filter;
    return !filter || ((!filter->callers.text || pattern_matches(&filter->callers, path)) &&
                       !(filter->except_callers.text && pattern_matches(&filter->except_callers, path)));
}
