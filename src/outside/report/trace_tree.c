/* The calls in order. A duration stands on a call's last line, so that nothing has to be held back. */
#include "core/base/macros.h"
#include "outside/report/amounts.h"
#include "outside/report/safe_text.h"
#include "outside/report/trace_formats.h"

enum {
    MAX_INDENT = 100 /* beyond it, the depth is a number */
};

struct printer {
    struct walk walk;
    struct page page;
    bool has_printed_any, has_named_thread;
};

static void begin_line(struct printer *printer, const char *duration, size_t depth)
{
    FILE *stream = printer->page.stream;
    if (!printer->has_named_thread) {
        fputs(printer->has_printed_any ? "\n" : "", stream);
        trace_print_thread(stream, printer->walk.thread);
        fputc('\n', stream);
        printer->has_printed_any = printer->has_named_thread = true;
    }
    fprintf(stream, "%11s  %*s", duration, 2 * (int)LESSER(depth, (size_t)MAX_INDENT), "");
    if (depth > MAX_INDENT)
        fprintf(stream, "[%zu] ", depth);
}

static void print_name(struct printer *printer, const struct call *call)
{
    safe_print(printer->page.stream, printer->walk.view->trace->functions.items[call->function].label);
}

static void print_call(struct walk *walk, struct call *call)
{
    struct printer *printer = (struct printer *)walk;
    FILE *stream = printer->page.stream;
    size_t depth = walk->stack.count - 1;
    for (size_t i = walk_first_unnoted(walk); i < depth; i++) {
        struct call *caller = &walk->stack.items[i];
        begin_line(printer, "", i);
        print_name(printer, caller);
        fputs(caller->is_resumed ? " (resumed) {\n" : " {\n", stream);
        caller->note = true;
    }
    begin_line(printer, duration_text(trace_ns(walk->view->trace, call->end - call->start)).text, depth);
    fputs(call->note ? "} " : "", stream);
    print_name(printer, call);
    if (call->is_resumed && !call->note)
        fputs(" (resumed)", stream);
    if (call->ending != CALL_RETURNED)
        page_print(&printer->page, STYLE_WARNING, " (%s)", call_ending_name(call->ending));
    fputc('\n', stream);
}

static void start_thread(struct walk *walk)
{
    ((struct printer *)walk)->has_named_thread = false;
}

static void print_gap(struct walk *walk, uint64_t tick, uint64_t dropped_calls)
{
    (void)tick;
    struct printer *printer = (struct printer *)walk;
    begin_line(printer, "", 0);
    if (dropped_calls)
        page_print(&printer->page, STYLE_BAD, "... %s call%s dropped\n", count_text(dropped_calls).text,
                   plural(dropped_calls));
    else
        page_print(&printer->page, STYLE_WARNING, "... calls that are not in the trace\n");
}

bool trace_write_tree(FILE *stream, const void *trace_report)
{
    const struct trace_report *report = trace_report;
    struct printer printer = {
        .walk = {.view = &report->view, .on_call = print_call, .on_thread = start_thread, .on_gap = print_gap}};
    page_open(&printer.page, stream);
    return walk_trace(&printer.walk);
}
