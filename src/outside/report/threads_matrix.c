/* The file that Tencent Matrix's thread hook writes, for the tools that read it. Every scalar in it is a string. */
#include "core/base/hash.h"
#include "outside/analysis/threads/managed_frames.h"
#include "outside/report/json_stream.h"
#include "outside/report/safe_text.h"
#include "outside/report/threads_formats.h"
#include "outside/support/files.h"

#include <inttypes.h>

/* Matrix groups by creator stacks alone, so the sites of several routines and processes may share a group. */
struct group {
    uint64_t hash;
    const struct site *site;
    json_t *threads;
};

struct groups {
    VECTOR(struct group *) list;
    struct table by_hash;
};

static void group_free(void *group)
{
    json_decref(((struct group *)group)->threads);
    free(group);
}

static void groups_free(struct groups *groups)
{
    free(groups->list.items);
    table_free(&groups->by_hash, group_free);
}

static uint64_t offset_of(const struct frame *frame)
{
    return frame->module ? frame->module_offset : frame->address;
}

static struct group *group_for(struct groups *groups, const struct site *site)
{
    uint64_t hash = managed_frames_hash(site->managed_stack, site->managed_depth, 0);
    for (size_t i = 0; i < site->depth; i++) {
        const char *path = site->stack[i].module ? site->stack[i].module->path : "";
        hash = hash_string(path, hash ^ offset_of(&site->stack[i]));
    }
    struct group *group = table_find(&groups->by_hash, hash);
    if (group)
        return group;
    group = malloc(sizeof *group);
    if (!table_add(&groups->by_hash, hash, group)) {
        free(group);
        return NULL;
    }
    *group = (struct group){hash, site, json_array()};
    return VECTOR_ADD(&groups->list, group) ? group : NULL;
}

static bool add_site(struct groups *groups, const struct site *site, bool running)
{
    if (!(running ? site->counts.running : site->counts.unjoined))
        return true;
    struct group *group = group_for(groups, site);
    VECTOR_FOR_EACH (thread, &site->threads) {
        if (thread->is_running != running)
            continue;
        json_t *entry = json_pack("{so so}", "tid", json_sprintf("%d", thread->tid), "name", safe_json(thread->name));
        if (json_array_append_new(group ? group->threads : NULL, entry) != 0)
            return false;
    }
    return true;
}

static void print_native_stack(FILE *stream, const struct site *site)
{
    for (const struct frame *frame = site->stack; frame < site->stack + site->depth; frame++)
        for (const struct grapnel_location *at = frame->location; at; at = at->outer)
            fprintf(stream, "#pc %" PRIx64 " %s (%s);", offset_of(frame), at->function ? at->function : "(null)",
                    frame->module ? frame->module->path : "(null)");
}

/* Python's frames too: the format has no other place for them, and their groups would all look alike. */
static void print_managed_stack(FILE *stream, const struct site *site)
{
    for (size_t i = 0; i < site->managed_depth; i++) {
        const struct managed_frame *frame = &site->managed_stack[i];
        fprintf(stream, "%s(%s:%" PRIu32 ");", frame->function, frame->file ? frame->file : "Unknown Source",
                frame->line);
    }
}

static json_t *stack_text(const struct site *site, void (*print)(FILE *, const struct site *))
{
    AUTO_FREE char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return NULL;
    print(stream, site);
    return fclose(stream) == 0 ? safe_json(text) : NULL;
}

static int compare_groups(const void *left, const void *right)
{
    const struct group *a = *(struct group *const *)left;
    const struct group *b = *(struct group *const *)right;
    int order = COMPARE(json_array_size(b->threads), json_array_size(a->threads));
    return order ? order : COMPARE(a->hash, b->hash);
}

static void write_groups(struct json_stream *json, const char *key, const struct thread_result *result, bool running)
{
    CLEANUP(groups_free) struct groups groups = {0};
    VECTOR_FOR_EACH (process, &result->processes)
        VECTOR_FOR_EACH (site, &(*process)->sites)
            json->failed |= !add_site(&groups, *site, running);
    VECTOR_SORT(&groups.list, compare_groups);

    json_stream_open_array(json, key);
    VECTOR_FOR_EACH (entry, &groups.list) {
        const struct group *group = *entry;
        // clang-format off
        json_stream_value(json, NULL, json_pack("{so so so so sO}",
            "hash", json_sprintf("%" PRIu64, group->hash),
            "native", stack_text(group->site, print_native_stack),
            "java", stack_text(group->site, print_managed_stack),
            "count", json_sprintf("%zu", json_array_size(group->threads)),
            "threads", group->threads));
        // clang-format on
    }
    json_stream_close_array(json);
}

bool threads_write_matrix(FILE *stream, const void *result)
{
    struct json_stream json = {.stream = stream};
    json_stream_open_object(&json, json_object());
    write_groups(&json, "PthreadHook_not_exited", result, true);
    write_groups(&json, "PthreadHook_not_released", result, false);
    json_stream_close_object(&json);
    return json_stream_finish(&json);
}
