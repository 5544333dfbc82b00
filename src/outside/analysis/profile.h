/* Amounts by call path: what flame graphs, pprof and folded stacks are made from. Starts zeroed. */
#pragma once

#include "outside/support/table.h"
#include "outside/support/vector.h"

/* Its strings are borrowed, and none is NULL. */
struct profile_frame {
    const char *name, *symbol;
    const char *module, *build_id;
    uint64_t offset;
};

/* A node comes after its parent. The first is the root, which has no frame. */
struct profile_node {
    uint32_t parent, frame;
    uint32_t first_child, next_sibling; /* 0 for none */
    uint64_t count;
    uint64_t self, total;
};

struct profile {
    const char *count_name, *amount_name, *amount_unit; /* as pprof names them: "calls", "time", "nanoseconds" */
    uint64_t started, duration_ns;                      /* the first in seconds since 1970 */
    VECTOR(struct profile_frame) frames;
    VECTOR(struct profile_node) nodes;
    struct table children;
};

/* The node for `frame` below `parent`, which is 0 for the root. 0 when out of memory. */
uint32_t profile_child(struct profile *profile, uint32_t parent, uint32_t frame);

/* Adds up the totals, once every node has its own amount. */
void profile_finish(struct profile *profile);

/* The node after `node` in depth-first order, or 0; with `skips_children`, the next that is not below it. Keeps
 * `*depth`, which is 0 at the root. */
uint32_t profile_next(const struct profile *profile, uint32_t node, bool skips_children, size_t *depth);

void profile_free(struct profile *profile);
