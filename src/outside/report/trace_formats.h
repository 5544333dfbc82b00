/* The reports on a trace. */
#pragma once

#include "outside/analysis/trace/selection.h"
#include "outside/analysis/trace/slowest.h"
#include "outside/report/output.h"
#include "outside/report/page.h"

struct trace_report {
    struct trace_view view;
    enum totals_order order;
    size_t top;     /* how many functions the text has; 0 for all */
    size_t slowest; /* how many spikes to show in place of the functions in text, and beside them in JSON */
};

/* Its sorted totals, and its spikes if it wants any. Free both also on failure. False when out of memory. */
bool trace_report_compute(const struct trace_report *report, struct totals *totals, spike_list *spikes);

/* Of a struct trace_report. */
report_writer trace_write_text, trace_write_tree, trace_write_json, trace_write_perfetto;
report_writer trace_write_html, trace_write_pprof, trace_write_folded;

/* What the trace lacks, a line each. It is whole only after a walk, which is what finds damaged calls. */
void trace_print_notices(FILE *stream, const struct trace *trace);
/* The patterns that matched nothing. False if some were given, and none of them chose anything. */
bool trace_print_unmatched(FILE *stream, const struct selection *selection);

/* As "./app 1 2: 1,024 calls in 2 threads, over 91.20 ms". */
void trace_print_heading(FILE *stream, const struct trace *trace, const struct totals *totals);
/* As "thread 41 (app) of /usr/bin/app (pid 41)". */
void trace_print_thread(FILE *stream, const struct traced_thread *thread);
/* As "unfinished"; NULL for a call that returned. */
const char *call_ending_name(enum call_ending ending);
