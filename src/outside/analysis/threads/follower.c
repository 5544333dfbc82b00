#include "outside/analysis/threads/follower.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "outside/analysis/threads/rows.h"

enum {
    LEAST_STEPS_TO_COMPACT = 4096
};

bool follower_keeps(const struct follower *follower, const char *name, const char *whole_name)
{
    const struct pattern *pattern = follower->name;
    if (pattern && *whole_name)
        return pattern_matches(pattern, whole_name);
    return !pattern || thread_name_matches(pattern, name);
}

/* The list runs from the newest, so the first one known ends it; and so does a loop. */
bool follower_read_modules(struct follower *follower, struct module_set *modules)
{
    const struct process_row *row = follower_row(follower);
    for (uint32_t offset = row->modules; offset && !table_find(&follower->modules, offset);) {
        struct cursor bytes = record_bytes(follower->recording, follower->chunk, offset, sizeof(struct module_record));
        if (bytes.failed)
            break;
        union {
            struct module_record record;
            char terminated[CHUNK_SIZE + 1];
        } copy = {.terminated = ""};
        memcpy(&copy, bytes.data, bytes.left);
        struct build_id id = build_id_from(copy.record.build_id, copy.record.build_id_size);
        struct followed_module *loaded = arena_allocate(&follower->arena, sizeof *loaded);
        if (!loaded || !(loaded->module = module_set_add(modules, copy.record.path, &id, row->pid)) ||
            !table_add(&follower->modules, offset, loaded))
            return false;
        loaded->bias = copy.record.bias;
        offset = copy.record.head.next;
    }
    return true;
}

static bool count_released(struct follower *follower, const struct thread_row *thread)
{
    uint64_t *count = table_find(&follower->released_counts, thread->site);
    if (!count)
        count = table_add(&follower->released_counts, thread->site, arena_allocate(&follower->arena, sizeof *count));
    if (count)
        ++*count;
    return count && timeline_add(&follower->timeline, thread->born, thread->finished);
}

static bool read_released_from(struct follower *follower, enum chunk_kind kind)
{
    struct row_walk walk = {.recording = follower->recording, .owner = follower->chunk, .kind = kind};
    struct thread_row copy;
    size_t seen = 0;
    uint32_t seen_in = 0;
    for (struct thread_row *row; (row = row_walk_next(&walk, &copy));) {
        if (!(copy.flags & THREAD_COUNTED) && follower_keeps(follower, copy.name, walk.whole_name) &&
            !count_released(follower, &copy))
            return false;
        row->flags |= THREAD_COUNTED;
        seen = walk.chunk == seen_in ? seen + 1 : 1;
        seen_in = walk.chunk;
        if (seen == CHUNK_SIZE / thread_row_size(kind))
            recording_release(follower->recording, walk.chunk);
    }
    return true;
}

static bool read_released(struct follower *follower)
{
    return read_released_from(follower, CHUNK_RELEASED) && read_released_from(follower, CHUNK_RELEASED_NAMED);
}

static int compare_times(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* In this order: a thread that is released meanwhile is then either among the pending, or read by the end. */
static bool compact_timeline(struct follower *follower)
{
    uint64_t horizon = follower_row(follower)->clock;
    VECTOR(uint64_t) pending = {0};
    struct row_walk walk = {.recording = follower->recording, .owner = follower->chunk, .kind = CHUNK_THREADS};
    bool is_whole = true;
    for (struct thread_row copy; is_whole && row_walk_next(&walk, &copy);)
        is_whole = VECTOR_ADD(&pending, copy.born) && VECTOR_ADD(&pending, copy.finished);
    is_whole = is_whole && read_released(follower);
    VECTOR_SORT(&pending, compare_times);
    if (is_whole)
        timeline_compact(&follower->timeline, pending.items, pending.count, horizon);
    follower->compacted_size = follower->timeline.steps.count + pending.count;
    free(pending.items);
    return is_whole;
}

enum grapnel_status follower_catch_up(struct follower *follower, struct module_set *modules,
                                      struct grapnel_error *error)
{
    if (!follower_read_modules(follower, modules) || (follower->name && !read_released(follower)))
        return FAIL_NO_MEMORY(error);
    bool has_grown = follower->timeline.steps.count > LEAST_STEPS_TO_COMPACT + 2 * follower->compacted_size;
    return has_grown && !compact_timeline(follower) ? FAIL_NO_MEMORY(error) : GRAPNEL_OK;
}

void follower_free(void *follower)
{
    struct follower *freed = follower;
    if (!freed)
        return;
    table_free(&freed->modules, NULL);
    table_free(&freed->released_counts, NULL);
    free(freed->timeline.steps.items);
    arena_free(&freed->arena);
    free(freed);
}
