/* The formats that show leaked threads by the path that created them. */
#include "core/base/macros.h"
#include "core/base/text.h"
#include "outside/analysis/threads/runtimes.h"
#include "outside/report/profile_builder.h"
#include "outside/report/profile_formats.h"
#include "outside/report/safe_text.h"
#include "outside/report/site_frames.h"
#include "outside/report/threads_formats.h"
#include "outside/support/files.h"

#include <inttypes.h>
#include <time.h>

enum {
    MAX_CURVES = 8
};

/* A managed stack stands in for the native one, which is only the interpreter's. */
static void add_site(struct profile_builder *builder, const struct site *site)
{
    if (site->is_found)
        profile_descend_by_name(builder, "[unknown creator]");
    for (size_t i = site->managed_depth; i-- > 0;)
        profile_descend_by_name(builder, site->managed_stack[i].function);
    for (size_t i = site->managed_depth ? 0 : site->depth; i-- > 0;)
        profile_descend_through(builder, &site->stack[i]);
    if (site->routine.address && !site->managed_depth)
        profile_descend_through(builder, &site->routine);
    else if (site->is_found && site->threads.count)
        profile_descend_by_name(builder, site->threads.items[0].name);
    if (builder->has_failed || !builder->node)
        return;
    builder->profile.nodes.items[builder->node].count += site->counts.created;
    builder->profile.nodes.items[builder->node].self += leak_count(site->counts);
}

static bool build(const struct thread_result *result, struct profile_builder *builder)
{
    uint64_t age_ms = result->taken - result->started;
    *builder = (struct profile_builder){.profile = {.count_name = "created",
                                                    .amount_name = "threads",
                                                    .amount_unit = "count",
                                                    .started = (uint64_t)time(NULL) - age_ms / 1000,
                                                    .duration_ns = age_ms * 1000000}};
    VECTOR_FOR_EACH (process, &result->processes) {
        VECTOR_FOR_EACH (site, &(*process)->sites) {
            if ((*site)->runtime)
                continue;
            builder->node = 0;
            if (result->processes.count > 1)
                profile_descend_by_name(builder, text_file_name((*process)->executable));
            add_site(builder, *site);
        }
    }
    profile_finish(&builder->profile);
    return !builder->has_failed;
}

bool threads_write_folded(FILE *stream, const void *thread_result)
{
    CLEANUP(profile_builder_free) struct profile_builder builder;
    return build(thread_result, &builder) && profile_write_folded(stream, &builder.profile);
}

bool threads_write_pprof(FILE *stream, const void *thread_result)
{
    CLEANUP(profile_builder_free) struct profile_builder builder;
    return build(thread_result, &builder) && profile_write_pprof(stream, &builder.profile);
}

struct printed {
    char *text;
    size_t size;
    struct page page;
};

static bool printed_open(struct printed *printed)
{
    *printed = (struct printed){0};
    FILE *stream = open_memstream(&printed->text, &printed->size);
    if (stream)
        page_open(&printed->page, stream);
    return stream != NULL;
}

static json_t *printed_lines(struct printed *printed)
{
    fputc('\n', printed->page.stream);
    fclose(printed->page.stream);
    json_t *lines = safe_json_lines(printed->text);
    free(printed->text);
    return lines;
}

static const char *thread_label(const struct site *site)
{
    return site->threads.count ? site->threads.items[0].name : site->pool ? site->pool : "";
}

/* `thread` and `pid` are left out if empty or 0, as `routine` is. */
static json_t *origin_of(const struct site *site, const char *routine, const char *thread, int pid)
{
    struct printed printed;
    if (!printed_open(&printed))
        return NULL;
    safe_print(printed.page.stream, routine);
    fputs(*routine ? ", from " : "", printed.page.stream);
    threads_print_origin(&printed.page, site);
    if (*thread) {
        fputs(" (", printed.page.stream);
        safe_print(printed.page.stream, thread);
        fputc(')', printed.page.stream);
    }
    if (pid)
        fprintf(printed.page.stream, ", pid %d", pid);
    json_auto_t *lines = printed_lines(&printed);
    return lines && !json_array_size(lines) ? json_string("") : json_incref(json_array_get(lines, 0));
}

/* Under a managed stack, every site has the same one, and what it goes on to run is not known. */
static const char *routine_label(const struct site *site)
{
    const char *routine = site->routine.location->function;
    return routine && !site->managed_depth ? routine : "";
}

/* What a click on its row searches the graph for. */
static const char *search_word(const struct site *site)
{
    if (!site->managed_depth)
        return routine_label(site);
    return site->managed_stack[LESSER(site_first_own_managed_frame(site), site->managed_depth - 1)].function;
}

static json_t *id_of(const struct site *site)
{
    return json_sprintf("%016" PRIx64, site->id);
}

static json_t *row_of(const struct process *process, const struct site *site)
{
    const char *trend = site->runtime ? site->runtime : trend_name(site->trend.kind);
    return json_pack("[o III s o o I o o]", safe_json(routine_label(site)), (json_int_t)site->counts.running,
                     (json_int_t)site->counts.unjoined, (json_int_t)site->counts.created, trend ? trend : "",
                     origin_of(site, "", "", 0), safe_json(thread_label(site)), (json_int_t)process->pid, id_of(site),
                     safe_json(search_word(site)));
}

static json_t *curve_of(const struct thread_result *result, const struct process *process, const struct site *site)
{
    int pid = result->processes.count > 1 ? process->pid : 0;
    return json_pack("{so so so}", "name", origin_of(site, routine_label(site), thread_label(site), pid), "site",
                     id_of(site), "points", threads_json_history(result, site));
}

static json_t *page_of(const struct thread_result *result)
{
    static const char *const columns[][2] = {
        {"runs", "text"},       {"running", "count"}, {"unjoined", "count"}, {"created", "count"}, {"trend", "text"},
        {"started by", "text"}, {"thread", "text"},   {"pid", "number"},     {"site", "text"},
    };
    json_t *rows = json_array();
    json_t *curves = json_array();
    bool has_failed = false;
    VECTOR_FOR_EACH (process, &result->processes) {
        VECTOR_FOR_EACH (site, &(*process)->sites) {
            has_failed |= json_array_append_new(rows, row_of(*process, *site));
            if ((*site)->sample_count && !(*site)->runtime && json_array_size(curves) < MAX_CURVES)
                has_failed |= json_array_append_new(curves, curve_of(result, *process, *site));
        }
    }
    struct printed printed;
    json_t *notes = NULL;
    if (!has_failed && printed_open(&printed)) {
        threads_print_heading(&printed.page, result);
        threads_print_blind_spots(printed.page.stream, result);
        notes = printed_lines(&printed);
    }
    json_t *page = profile_page_new(notes, columns, LENGTH_OF(columns), rows);
    json_object_set_new(page, "curves", curves);
    return page;
}

bool threads_write_html(FILE *stream, const void *thread_result)
{
    CLEANUP(profile_builder_free) struct profile_builder builder;
    return build(thread_result, &builder) && profile_write_html(stream, &builder.profile, page_of(thread_result));
}
