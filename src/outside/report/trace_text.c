/* The table of functions, and the spikes. */
#include "core/base/macros.h"
#include "outside/report/amounts.h"
#include "outside/report/safe_text.h"
#include "outside/report/trace_formats.h"

#include <inttypes.h>

enum {
    MAX_CALLERS = 8,
    MAX_INSIDE = 16
};

static void print_function(struct page *page, const struct traced_function *function)
{
    safe_print(page->stream, function->module->short_name);
    fputc('!', page->stream);
    safe_print(page->stream, function->label);
}

static void print_table(struct page *page, const struct totals *totals, size_t top)
{
    page_print(page, STYLE_FAINT, "\n%11s %11s %13s %11s %11s %11s  function\n", "total", "self", "calls", "min",
               "mean", "max");
    size_t count = top ? LESSER(top, totals->count) : totals->count;
    for (const struct function_totals *each = totals->functions; each < totals->functions + count; each++) {
        fprintf(page->stream, "%11s %11s %13s %11s %11s %11s  ", duration_text(each->total).text,
                duration_text(each->self).text, count_text(each->calls).text, duration_text(each->min).text,
                duration_text(each->mean).text, duration_text(each->max).text);
        print_function(page, each->function);
        if (each->function->has_namesake && each->function->offset)
            page_print(page, STYLE_FAINT, "  (at %#" PRIx64 ")", each->function->offset);
        if (each->unfinished)
            page_print(page, STYLE_FAINT, "  (%s unfinished)", count_text(each->unfinished).text);
        if (each->untimed)
            page_print(page, STYLE_FAINT, "  (%s untimed)", count_text(each->untimed).text);
        fputc('\n', page->stream);
    }
    if (count < totals->count)
        fprintf(page->stream, "and %s more function%s\n", count_text(totals->count - count).text,
                plural(totals->count - count));
}

/* Those that took a share worth a line, in the order that they first ran. */
static void print_inside(struct page *page, const struct trace *trace, const struct profile *inside)
{
    uint64_t least = 0;
    for (size_t count = SIZE_MAX; inside->nodes.count && count > MAX_INSIDE + 2 && least < UINT64_MAX / 4;) {
        least = least ? 2 * least : inside->nodes.items[0].total / 200 + 1;
        count = 0;
        VECTOR_FOR_EACH (node, &inside->nodes)
            count += node->total >= least;
    }
    const char *label = "inside";
    bool is_hidden = false;
    size_t depth = 0;
    for (uint32_t at = 0; (at = profile_next(inside, at, is_hidden, &depth));) {
        const struct profile_node *node = &inside->nodes.items[at];
        if ((is_hidden = node->total < least) || (depth == 1 && node->self < least))
            continue;
        page_label(page, label);
        label = "";
        fprintf(page->stream, "%10s  %*s", duration_text(depth == 1 ? node->self : node->total).text,
                depth > 2 ? 2 * (int)(depth - 2) : 0, "");
        if (depth == 1)
            fputs("its own code, and what is not traced", page->stream);
        else
            print_function(page, &trace->functions.items[node->frame]);
        if (node->count > 1)
            page_print(page, STYLE_FAINT, "  (%s calls)", count_text(node->count).text);
        fputc('\n', page->stream);
    }
}

static void print_spike(struct page *page, const struct trace *trace, const struct spike *spike)
{
    const struct call *call = &spike->call;
    page_print(page, STYLE_STRONG, "\n%s in ", duration_text(trace_ns(trace, call->end - call->start)).text);
    print_function(page, &trace->functions.items[call->function]);
    if (spike->usual_ns)
        fprintf(page->stream, ", whose other calls average %s", duration_text(spike->usual_ns).text);
    if (call->ending != CALL_RETURNED)
        fprintf(page->stream, " (%s)", call_ending_name(call->ending));
    fputc('\n', page->stream);
    page_label(page, "when");
    fprintf(page->stream, "%s into the trace, on ", duration_text(trace_ns(trace, call->start)).text);
    trace_print_thread(page->stream, spike->thread);
    fputc('\n', page->stream);
    for (size_t i = 0; i < spike->depth && i <= MAX_CALLERS; i++) {
        page_label(page, i ? "" : "callers");
        if (i == MAX_CALLERS)
            fprintf(page->stream, "and %zu more", spike->depth - i);
        else
            print_function(page, &trace->functions.items[spike->callers[i]]);
        fputc('\n', page->stream);
    }
    print_inside(page, trace, &spike->inside);
}

bool trace_write_text(FILE *stream, const void *trace_report)
{
    const struct trace_report *report = trace_report;
    const struct trace *trace = report->view.trace;
    CLEANUP(totals_free) struct totals totals;
    CLEANUP(spike_list_free) spike_list spikes = {0};
    if (!trace_report_compute(report, &totals, &spikes))
        return false;
    struct page page;
    page_open(&page, stream);
    trace_print_heading(stream, trace, &totals);
    fputc('\n', stream);
    VECTOR_FOR_EACH (spike, &spikes)
        print_spike(&page, trace, spike);
    if (!report->slowest && totals.count)
        print_table(&page, &totals, report->top);
    return true;
}
