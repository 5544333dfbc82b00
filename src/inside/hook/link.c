#include "inside/hook/link.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/system.h"
#include "core/base/text.h"
#include "core/image/dynamic.h"

#include <sys/mman.h>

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

/* The symbol is kept twice: whole for messages, and cut into its parts. */
static size_t extra_size(const struct grapnel_hook *hook)
{
    size_t patterns = string_size(hook->callers) + string_size(hook->except_callers);
    size_t size = hook->symbol ? 2 * string_size(hook->symbol) : ADDRESS_TEXT_SIZE;
    return ROUND_UP(size + (patterns ? sizeof(struct caller_filter) + patterns : 0), sizeof(void *));
}

static char *copy_string(char **room, const char *string)
{
    size_t size = string_size(string);
    *room += size;
    return string ? memcpy(*room - size, string, size) : NULL;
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
    link->symbol = copy_string(room, hook->symbol);
    char *parts = copy_string(room, hook->symbol);
    char *name = cut_at(parts, '!');
    link->module = name ? parts : NULL;
    name = name ? name : parts;
    link->version = cut_at(name, '@');
    link->version += link->version && *link->version == '@';
    link->name = name;
    link->name_hash = dynamic_hash(name);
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

static enum grapnel_status fill_link(const struct grapnel_hook *hook, char *room, struct hook_link *link,
                                     struct grapnel_error *error)
{
    link->replacement = (uintptr_t)hook->replacement;
    link->next = (_Atomic uintptr_t *)hook->next;
    link->priority = hook->priority;
    link->is_entry = hook->flags & GRAPNEL_HOOK_ENTRY;
    link->target = (struct hook_target){(uintptr_t)hook->address, 0, hook->flags & HOOK_KNOWLEDGE};
    if (hook->callers || hook->except_callers) {
        link->filter = (struct caller_filter *)room;
        room += sizeof *link->filter;
    }
    copy_symbol(hook, &room, link);
    TRY(check(hook, link, error));
    if (hook->callers)
        TRY(pattern_compile(&link->filter->callers, copy_string(&room, hook->callers), error));
    if (hook->except_callers)
        TRY(pattern_compile(&link->filter->except_callers, copy_string(&room, hook->except_callers), error));
    return GRAPNEL_OK;
}

enum grapnel_status group_create(const struct grapnel_hook *hooks, size_t count, struct grapnel_hook_group **group,
                                 struct grapnel_error *error)
{
    if (!hooks || count == 0 || count > UINT32_MAX || hooks->size < offsetof(struct grapnel_hook, except_callers))
        return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "cannot install hooks: there are none, or their size is not set\n",
                    "initialise each with GRAPNEL_HOOK");
    size_t offset = sizeof **group + count * sizeof(struct hook_link);
    size_t size = offset;
    for (size_t i = 0; i < count; i++) {
        struct grapnel_hook hook = hook_at(hooks, i);
        size += extra_size(&hook);
    }
    struct grapnel_hook_group *made =
        system_map(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1);
    if (!made)
        return FAIL_NO_MEMORY(error);
    *made = (struct grapnel_hook_group){size, count};
    for (size_t i = 0; i < count; i++) {
        struct grapnel_hook hook = hook_at(hooks, i);
        enum grapnel_status status = fill_link(&hook, (char *)made + offset, &made->links[i], error);
        if (status != GRAPNEL_OK) {
            group_free(made);
            return status;
        }
        offset += extra_size(&hook);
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
