#include "outside/report/progress.h"
#include "outside/report/trace_formats.h"

bool trace_report_compute(const struct trace_report *report, struct totals *totals, spike_list *spikes)
{
    progress_show("reading the trace");
    bool has_room = totals_compute(&report->view, totals) &&
                    (!report->slowest || slowest_find(&report->view, totals, report->slowest, spikes));
    progress_hide();
    if (has_room)
        totals_sort(totals, report->order);
    return has_room;
}
