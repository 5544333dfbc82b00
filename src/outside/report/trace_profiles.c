/* The formats that show a trace by call path. */
#include "core/base/macros.h"
#include "outside/analysis/trace/paths.h"
#include "outside/report/profile_formats.h"
#include "outside/report/safe_text.h"
#include "outside/report/trace_formats.h"
#include "outside/support/files.h"

#include <string.h>

bool trace_write_folded(FILE *stream, const void *trace_report)
{
    CLEANUP(profile_free) struct profile profile;
    return paths_compute(&((const struct trace_report *)trace_report)->view, &profile) &&
           profile_write_folded(stream, &profile);
}

bool trace_write_pprof(FILE *stream, const void *trace_report)
{
    CLEANUP(profile_free) struct profile profile;
    return paths_compute(&((const struct trace_report *)trace_report)->view, &profile) &&
           profile_write_pprof(stream, &profile);
}

/* The heading, and then the notices. */
static json_t *lines_about(const struct trace *trace, const struct totals *totals)
{
    AUTO_FREE char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return NULL;
    trace_print_heading(stream, trace, totals);
    fputc('\n', stream);
    trace_print_notices(stream, trace);
    fclose(stream);
    return safe_json_lines(text);
}

static json_t *page_of(const struct trace *trace, const struct totals *totals)
{
    static const char *const columns[][2] = {
        {"function", "text"},   {"total", "nanoseconds"}, {"self", "nanoseconds"}, {"calls", "count"},
        {"min", "nanoseconds"}, {"mean", "nanoseconds"},  {"max", "nanoseconds"},  {"module", "text"},
    };
    json_t *rows = json_array();
    for (const struct function_totals *each = totals->functions; each < totals->functions + totals->count; each++)
        json_array_append_new(rows, json_pack("[o IIIIII o]", safe_json(each->function->label), (json_int_t)each->total,
                                              (json_int_t)each->self, (json_int_t)each->calls, (json_int_t)each->min,
                                              (json_int_t)each->mean, (json_int_t)each->max,
                                              safe_json(each->function->module->short_name)));
    json_t *lines = json_array_size(rows) == totals->count ? lines_about(trace, totals) : NULL;
    return profile_page_new(lines, columns, LENGTH_OF(columns), rows);
}

bool trace_write_html(FILE *stream, const void *trace_report)
{
    const struct trace_report *report = trace_report;
    CLEANUP(totals_free) struct totals totals;
    CLEANUP(profile_free) struct profile profile = {0};
    if (!totals_compute(&report->view, &totals) || !paths_compute(&report->view, &profile))
        return false;
    totals_sort(&totals, BY_TOTAL);
    return profile_write_html(stream, &profile, page_of(report->view.trace, &totals));
}
