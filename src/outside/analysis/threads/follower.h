/* What the command keeps about one process row while the process runs: the modules whose files it holds, and, under
 * --name, the matching threads whose rows have been reused since. */
#pragma once

#include "core/base/pattern.h"
#include "outside/analysis/threads/result.h"
#include "outside/analysis/threads/timeline.h"

struct followed_module {
    struct module *module;
    uint64_t bias;
};

struct follower {
    struct recording *recording;
    uint32_t chunk;             /* of the process's row */
    const struct pattern *name; /* NULL to keep every thread */

    struct table modules;         /* struct followed_module, by the offset of its record */
    struct table released_counts; /* uint64_t, by the offset of a site's record */
    struct timeline timeline;
    size_t compacted_size;
    struct limit limits[FAILURE_CLASS_COUNT];
    struct arena arena;
};

static inline struct process_row *follower_row(const struct follower *follower)
{
    return recording_chunk(follower->recording, follower->chunk);
}

/* `whole_name` counts instead of the kernel's `name`, unless it is empty. */
bool follower_keeps(const struct follower *follower, const char *name, const char *whole_name);

/* False when out of memory. */
bool follower_read_modules(struct follower *follower, struct module_set *modules);
/* Reads what is new, and frees the chunks of released threads that it has read. */
enum grapnel_status follower_catch_up(struct follower *follower, struct module_set *modules,
                                      struct grapnel_error *error);
void follower_free(void *follower);
