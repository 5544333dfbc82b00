#include "outside/analysis/profile.h"

uint32_t profile_child(struct profile *profile, uint32_t parent, uint32_t frame)
{
    uint64_t key = (uint64_t)parent << 32 | frame;
    uint32_t node = (uint32_t)(uintptr_t)table_find(&profile->children, key);
    if (node || (!profile->nodes.count && !VECTOR_ADD(&profile->nodes, (struct profile_node){0})))
        return node;
    node = (uint32_t)profile->nodes.count;
    if (node == UINT32_MAX || !VECTOR_ADD(&profile->nodes, (struct profile_node){.parent = parent, .frame = frame}) ||
        !table_add(&profile->children, key, (void *)(uintptr_t)node))
        return 0;
    return node;
}

/* From the last, so that children stay in the order in which they were first seen. */
void profile_finish(struct profile *profile)
{
    struct profile_node *nodes = profile->nodes.items;
    for (size_t node = profile->nodes.count; node-- > 1;) {
        struct profile_node *parent = &nodes[nodes[node].parent];
        nodes[node].total += nodes[node].self;
        parent->total += nodes[node].total;
        nodes[node].next_sibling = parent->first_child;
        parent->first_child = (uint32_t)node;
    }
    table_free(&profile->children, NULL);
    profile->children = (struct table){0};
}

uint32_t profile_next(const struct profile *profile, uint32_t node, bool skips_children, size_t *depth)
{
    const struct profile_node *nodes = profile->nodes.items;
    if (profile->nodes.count && nodes[node].first_child && !skips_children) {
        ++*depth;
        return nodes[node].first_child;
    }
    for (; node && !nodes[node].next_sibling; node = nodes[node].parent)
        --*depth;
    return node ? nodes[node].next_sibling : 0;
}

void profile_free(struct profile *profile)
{
    free(profile->frames.items);
    free(profile->nodes.items);
    table_free(&profile->children, NULL);
}
