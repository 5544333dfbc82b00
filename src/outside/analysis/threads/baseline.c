#include "outside/analysis/threads/baseline.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "outside/support/typed_text.h"

#include <jansson.h>

#define REMEDY "make one with `grapnel threads -o FILE.json -- CMD`"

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

static bool read_site(json_t *site, uint64_t *id, uint64_t *held, json_error_t *problem)
{
    const char *digits = NULL;
    json_int_t running = 0;
    json_int_t unjoined = 0;
    if (json_unpack_ex(site, problem, 0, "{ss sI sI}", "id", &digits, "running", &running, "unjoined", &unjoined) != 0)
        return false;
    const char *end = typed_hex(digits, id);
    *held = (uint64_t)running + (uint64_t)unjoined;
    snprintf(problem->text, sizeof problem->text, "the id must be hex digits, and no count negative");
    return end && !*end && running >= 0 && unjoined >= 0;
}

static enum grapnel_status read_process(struct baseline *baseline, const json_t *process, size_t index,
                                        const char *path, struct grapnel_error *error)
{
    char place[64];
    const json_t *sites = json_object_get(process, "sites");
    snprintf(place, sizeof place, ": processes[%zu]", index);
    if (!json_is_array(sites))
        return FAIL(error, GRAPNEL_BAD_FORMAT, path, place, " has no list of sites\n", REMEDY);
    CLEANUP(sums_free) struct table sums = {0};
    for (size_t i = 0; i < json_array_size(sites); i++) {
        uint64_t id = 0;
        uint64_t held = 0;
        json_error_t problem;
        if (!read_site(json_array_get(sites, i), &id, &held, &problem)) {
            snprintf(place, sizeof place, ": processes[%zu].sites[%zu]: ", index, i);
            return FAIL(error, GRAPNEL_BAD_FORMAT, path, place, problem.text, "\n", REMEDY);
        }
        uint64_t *sum = sum_for(&sums, id);
        uint64_t *most = sum_for(&baseline->held, id);
        if (!sum || !most)
            return FAIL_NO_MEMORY(error);
        *sum += held;
        *most = GREATER(*most, *sum);
    }
    return GRAPNEL_OK;
}

enum grapnel_status baseline_read(struct baseline *baseline, FILE *stream, const char *path,
                                  struct grapnel_error *error)
{
    char *text = NULL;
    TRY(typed_read_file(stream, path, &text, error));
    json_error_t problem;
    json_auto_t *report = json_loads(typed_skip_mark(text), JSON_ALLOW_NUL, &problem);
    free(text);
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
        return FAIL(error, GRAPNEL_BAD_FORMAT, path, ":1: this is no report of `grapnel threads`\n", REMEDY);
    for (size_t i = 0; i < json_array_size(processes); i++)
        TRY(read_process(baseline, json_array_get(processes, i), i, path, error));
    return GRAPNEL_OK;
}

bool baseline_compare(const struct baseline *baseline, struct process *process)
{
    CLEANUP(sums_free) struct table sums = {0};
    VECTOR_FOR_EACH (site, &process->sites) {
        uint64_t *sum = sum_for(&sums, (*site)->id);
        if (!sum)
            return false;
        *sum += leak_count((*site)->counts);
    }
    VECTOR_FOR_EACH (site, &process->sites) {
        const uint64_t *before = table_find(&baseline->held, (*site)->id);
        const uint64_t *now = table_find(&sums, (*site)->id);
        (*site)->comparison = (struct site_comparison){true, !before, before ? *before : 0, *now};
    }
    return true;
}

void baseline_free(struct baseline *baseline)
{
    sums_free(&baseline->held);
}
