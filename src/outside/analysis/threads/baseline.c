#include "outside/analysis/threads/baseline.h"

#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/base/macros.h"
#include "outside/support/files.h"
#include "outside/support/json_place.h"
#include "outside/support/typed_text.h"

#include <jansson.h>

#define REMEDY "make one with `grapnel threads -o FILE.json -- CMD`"

/* Only the id decides whether the gate fails. The finer keys, which an edit may change, say which of its sites grew. */
enum {
    BY_ID,
    BY_POOL,
    BY_PLACE,
    KEY_COUNT
};

struct keys {
    uint64_t at[KEY_COUNT];
};

static struct keys keys_begin(uint64_t id, const char *pool)
{
    uint64_t of_pool = hash_string(pool ? pool : "", id);
    return (struct keys){{id, of_pool, of_pool + 1}};
}

static void keys_add_place(struct keys *keys, uint64_t place)
{
    keys->at[BY_PLACE] = hash_bytes(&place, sizeof place, keys->at[BY_PLACE]);
}

static struct keys keys_of_site(const struct site *site)
{
    struct keys keys = keys_begin(site->id, site->pool);
    for (size_t i = 0; i < site->managed_depth; i++)
        keys_add_place(&keys, site->managed_stack[i].line);
    for (size_t i = 0; i < site->depth; i++)
        if (site->stack[i].module)
            keys_add_place(&keys, site->stack[i].module_offset);
    return keys;
}

static struct keys keys_of_json(uint64_t id, const json_t *site)
{
    struct keys keys = keys_begin(id, json_string_value(json_object_get(site, "pool")));
    size_t i;
    const json_t *frame;
    json_array_foreach(json_object_get(site, "managed_stack"), i, frame)
        keys_add_place(&keys, (uint64_t)json_integer_value(json_object_get(frame, "line")));
    json_array_foreach(json_object_get(site, "stack"), i, frame)
    {
        const char *offset = json_string_value(json_object_get(frame, "module_offset"));
        if (offset && !json_is_true(json_object_get(frame, "inlined")))
            keys_add_place(&keys, strtoull(offset, NULL, 16));
    }
    return keys;
}

static void sums_free(struct table *sums)
{
    table_free(sums, free);
}

/* NULL when out of memory. */
static uint64_t *sum_for(struct table *sums, uint64_t id)
{
    uint64_t *sum = table_find(sums, id);
    if (sum || table_add(sums, id, sum = calloc(1, sizeof *sum)))
        return sum;
    free(sum);
    return NULL;
}

struct source {
    const char *path, *text;
};

static enum grapnel_status fail_at(const struct source *source, const char *place, const char *cause,
                                   struct grapnel_error *error)
{
    char line[32];
    snprintf(line, sizeof line, ":%zu: ", json_place_line(source->text, place));
    return FAIL(error, GRAPNEL_BAD_FORMAT, source->path, line, cause, "\n", REMEDY);
}

static const char *place_of_sites(const struct source *source, size_t process)
{
    return json_place_of_member(json_place_of_element(json_place_of_member(source->text, "processes"), process),
                                "sites");
}

/* Gives the key of the member that is wrong or missing, or NULL. */
static const char *read_site(const json_t *site, uint64_t *id, uint64_t *held)
{
    static const char *const counts[] = {"running", "unjoined"};
    const char *digits = json_string_value(json_object_get(site, "id"));
    const char *end = digits ? typed_hex(digits, id) : NULL;
    if (!end || *end)
        return "id";
    for (size_t i = 0; i < LENGTH_OF(counts); i++) {
        const json_t *count = json_object_get(site, counts[i]);
        if (!json_is_integer(count) || json_integer_value(count) < 0)
            return counts[i];
        *held += (uint64_t)json_integer_value(count);
    }
    return NULL;
}

static enum grapnel_status read_process(struct baseline *baseline, const json_t *process, size_t index,
                                        const struct source *source, struct grapnel_error *error)
{
    char cause[128];
    const json_t *sites = json_object_get(process, "sites");
    snprintf(cause, sizeof cause, "processes[%zu] has no list of sites", index);
    if (!json_is_array(sites))
        return fail_at(source, place_of_sites(source, index), cause, error);
    CLEANUP(sums_free) struct table sums = {0};
    for (size_t i = 0; i < json_array_size(sites); i++) {
        uint64_t id = 0;
        uint64_t held = 0;
        const char *key = read_site(json_array_get(sites, i), &id, &held);
        if (key) {
            snprintf(cause, sizeof cause, "processes[%zu].sites[%zu].%s must be %s", index, i, key,
                     strcmp(key, "id") == 0 ? "a string of hex digits" : "a whole number, 0 or more");
            return fail_at(source, json_place_of_member(json_place_of_element(place_of_sites(source, index), i), key),
                           cause, error);
        }
        struct keys keys = keys_of_json(id, json_array_get(sites, i));
        for (size_t level = 0; level < KEY_COUNT; level++) {
            uint64_t *sum = sum_for(&sums, keys.at[level]);
            uint64_t *most = sum_for(&baseline->held, keys.at[level]);
            if (!sum || !most)
                return FAIL_NO_MEMORY(error);
            *sum += held;
            *most = GREATER(*most, *sum);
        }
    }
    return GRAPNEL_OK;
}

enum grapnel_status baseline_read(struct baseline *baseline, FILE *stream, const char *path,
                                  struct grapnel_error *error)
{
    AUTO_FREE char *text = NULL;
    TRY(typed_read_file(stream, path, &text, error));
    const struct source source = {path, typed_skip_mark(text)};
    json_error_t problem;
    json_auto_t *report = json_loads(source.text, JSON_ALLOW_NUL, &problem);
    if (!report) {
        char line[32];
        snprintf(line, sizeof line, ":%d: ", problem.line);
        return FAIL(error, GRAPNEL_BAD_FORMAT, path, line, problem.text, "\n", "a baseline is JSON: ", REMEDY);
    }
    const json_t *processes = json_object_get(report, "processes");
    json_int_t version = json_integer_value(json_object_get(report, "version"));
    if (version > THREADS_FORMAT_VERSION)
        return FAIL(error, GRAPNEL_UNSUPPORTED, path, " is from a later grapnel\n", "upgrade, or ", REMEDY);
    if (version < 1 || !json_is_array(processes))
        return fail_at(&source, json_place_of_member(source.text, version < 1 ? "version" : "processes"),
                       "this is no report of `grapnel threads`", error);
    for (size_t i = 0; i < json_array_size(processes); i++)
        TRY(read_process(baseline, json_array_get(processes, i), i, &source, error));
    return GRAPNEL_OK;
}

static uint64_t sum_of(const struct table *sums, uint64_t key)
{
    const uint64_t *sum = table_find(sums, key);
    return sum ? *sum : 0;
}

/* `explained` is not 0 for a key where one of the next finer ones grew. Elsewhere all of its sites share the blame. */
static struct site_comparison compare_site(const struct table *held, const struct table *sums,
                                           const struct table *explained, struct keys keys)
{
    struct site_comparison comparison = {.is_made = true,
                                         .is_new = !table_find(held, keys.at[BY_ID]),
                                         .before = sum_of(held, keys.at[BY_ID]),
                                         .now = sum_of(sums, keys.at[BY_ID]),
                                         .is_to_blame = true};
    for (size_t level = 0; level < KEY_COUNT; level++) {
        uint64_t before = sum_of(held, keys.at[level]);
        uint64_t now = sum_of(sums, keys.at[level]);
        if (now <= before && (level == BY_ID || sum_of(explained, keys.at[level - 1])))
            comparison.is_to_blame = false;
        if (now > before && table_find(held, keys.at[level])) {
            comparison.own_before = before;
            comparison.own_now = now;
        }
    }
    return comparison;
}

bool baseline_compare(const struct baseline *baseline, struct process *process)
{
    CLEANUP(sums_free) struct table sums = {0};
    CLEANUP(sums_free) struct table explained = {0};
    VECTOR_FOR_EACH (site, &process->sites) {
        struct keys keys = keys_of_site(*site);
        for (size_t level = 0; level < KEY_COUNT; level++) {
            uint64_t *sum = sum_for(&sums, keys.at[level]);
            uint64_t *grown = level == BY_ID ? NULL : sum_for(&explained, keys.at[level - 1]);
            if (!sum || (level != BY_ID && !grown))
                return false;
            *sum += leak_count((*site)->counts);
            if (grown)
                *grown += *sum > sum_of(&baseline->held, keys.at[level]);
        }
    }
    VECTOR_FOR_EACH (site, &process->sites)
        (*site)->comparison = compare_site(&baseline->held, &sums, &explained, keys_of_site(*site));
    return true;
}

void baseline_free(struct baseline *baseline)
{
    sums_free(&baseline->held);
}
