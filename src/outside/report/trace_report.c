#include "outside/report/trace_formats.h"

bool trace_report_compute(const struct trace_report *report, struct totals *totals, spike_list *spikes)
{
    if (!totals_compute(&report->view, totals) ||
        (report->slowest && !slowest_find(&report->view, totals, report->slowest, spikes)))
        return false;
    totals_sort(totals, report->order);
    return true;
}
