/* One installed hook, and the group that it came in. Everything in this folder needs the engine's lock, unless it says
 * otherwise. */
#pragma once

#include "core/base/pattern.h"
#include "inside/hook/function_code.h"

#include <grapnel/hook.h>

#include <stdatomic.h>

struct caller_filter {
    struct pattern callers, except_callers; /* either's text may be NULL */
};

struct hook_link {
    struct hook_link *lower; /* in its function's chain, by falling priority */
    uintptr_t replacement;
    _Atomic uintptr_t *next;
    int priority;
    bool is_entry, is_chained;
    struct caller_filter *filter; /* NULL for all callers */

    /* What it asks for. `name` is NULL for a bare address. */
    const char *symbol, *module, *name, *version;
    uint32_t name_hash;
    uint32_t next_in_bucket;

    /* What was found, and is hooked: an entry hook has a patch, and any other a function. */
    struct hook_target target;
    struct hooked_function *function;
    struct entry_patch *patch;
};

struct grapnel_hook_group {
    size_t size; /* of the whole allocation, in which buckets, filters and strings follow the links */
    size_t count;
    uint32_t *buckets; /* by name: the index of a link plus one, or 0 */
    size_t bucket_count;
    struct hook_link links[];
};

/* A module's table does not keep a hash's lowest bit. */
static inline uint32_t *group_bucket(const struct grapnel_hook_group *group, uint32_t name_hash)
{
    return &group->buckets[name_hash >> 1 & (group->bucket_count - 1)];
}

#define FOR_EACH_LINK(link, group)                                                                                     \
    for (struct hook_link * (link) = (group)->links; (link) < (group)->links + (group)->count; (link)++)

/* Checks and copies the hooks. Needs no lock, and must not have it: compiling a pattern calls malloc. */
enum grapnel_status group_create(const struct grapnel_hook *hooks, size_t count, struct grapnel_hook_group **group,
                                 struct grapnel_error *error);
void group_free(struct grapnel_hook_group *group);

bool link_takes_caller(const struct hook_link *link, const char *path);
