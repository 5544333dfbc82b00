/* What every report on a trace says in the same words. */
#include "outside/report/amounts.h"
#include "outside/report/run_report.h"
#include "outside/report/safe_text.h"
#include "outside/report/trace_formats.h"

#include <string.h>

enum {
    MAX_LISTED = 5,
    MAX_WORD = 60
};

void trace_print_heading(FILE *stream, const struct trace *trace, const struct totals *totals)
{
    VECTOR_FOR_EACH (word, &trace->command) {
        char start[MAX_WORD + 1];
        bool is_cut = snprintf(start, sizeof start, "%s", *word) > MAX_WORD;
        fputs(word == trace->command.items ? "" : " ", stream);
        safe_print(stream, start);
        fputs(is_cut ? "..." : "", stream);
        if (word == trace->command.items + MAX_LISTED && trace->command.count > MAX_LISTED + 1) {
            fputs(" ...", stream);
            break;
        }
    }
    fprintf(stream, ": %s call%s in %zu thread%s, over %s", count_text(totals->calls).text, plural(totals->calls),
            totals->thread_count, plural(totals->thread_count), duration_text(trace->duration_ns).text);
}

void trace_print_thread(FILE *stream, const struct traced_thread *thread)
{
    fprintf(stream, "thread %d (", thread->tid);
    safe_print(stream, thread->name);
    fputs(") of ", stream);
    safe_print(stream, thread->executable->path);
    fprintf(stream, " (pid %d)", thread->pid);
}

const char *call_ending_name(enum call_ending ending)
{
    return (const char *const[]){NULL, "unwound", "suspended", "untimed", "unfinished"}[ending];
}

static void print_skipped(struct page *page, const struct trace *trace)
{
    for (size_t i = 0; i < trace->skipped.count && i < MAX_LISTED; i++) {
        const struct skipped_function *skipped = &trace->skipped.items[i];
        page_print(page, STYLE_WARNING, "not traced: ");
        safe_print(page->stream, skipped->module->short_name);
        fputc('!', page->stream);
        safe_print(page->stream, skipped->name);
        fputs(": ", page->stream);
        safe_print(page->stream, skipped->reason);
        fputc('\n', page->stream);
    }
    if (trace->skipped.count > MAX_LISTED)
        fprintf(page->stream, "not traced: %s more; `grapnel report --format json` lists them all\n",
                count_text(trace->skipped.count - MAX_LISTED).text);
}

static void print_file_faults(struct page *page, const struct trace *trace)
{
    if (trace->version > TRACE_VERSION)
        page_print(page, STYLE_BAD,
                   "the trace is from a newer grapnel: this is what could be read of it, so upgrade to see all\n");
    if (!trace->has_end)
        page_print(page, STYLE_BAD,
                   "the trace is truncated, or still being written: this is what comes before the cut\n");
    if (trace->damaged_blocks)
        page_print(page, STYLE_BAD, "the trace is corrupt: %s block%s left out\n",
                   count_text(trace->damaged_blocks).text, trace->damaged_blocks == 1 ? " is" : "s are");
}

void trace_print_notices(FILE *stream, const struct trace *trace)
{
    struct page page;
    page_open(&page, stream);
    print_skipped(&page, trace);
    for (size_t i = 0; i < trace->unobserved.count && i < MAX_LISTED; i++)
        page_unobserved(&page, trace->unobserved.items[i].path, trace->unobserved.items[i].reason);
    if (trace->unobserved.count > MAX_LISTED)
        fprintf(stream, "not observed: %zu more; --format json lists them all\n", trace->unobserved.count - MAX_LISTED);
    if (trace->lost)
        page_print(&page, STYLE_WARNING, "not observed: %s modules or processes, as grapnel was held up\n",
                   count_text(trace->lost).text);
    if (trace->overwritten)
        fprintf(stream, "only the newest calls are kept: %s came before them\n", count_text(trace->overwritten).text);
    if (trace->dropped)
        page_print(&page, STYLE_BAD, "dropped: %s call%s, because %s\n", count_text(trace->dropped).text,
                   plural(trace->dropped),
                   trace->has_reached_cap ? "the file reached its --max-size"
                                          : "the disk or grapnel was held up, or over 2,048 threads ran");
    print_file_faults(&page, trace);
}

bool trace_print_unmatched(FILE *stream, const struct selection *selection)
{
    bool has_chosen = !selection->is_explicit;
    VECTOR_FOR_EACH (choice, &selection->choices) {
        has_chosen |= choice->has_matched && choice->kind != LEAVE_OUT;
        if (choice->has_matched)
            continue;
        fprintf(stream, "grapnel: %s '", (const char *[]){"-f", "--calls", "-x"}[choice->kind]);
        safe_print(stream, choice->text);
        fputs(choice->kind == CHOOSE_FUNCTIONS && !choice->has_module ? "' matches nothing: no such module was loaded\n"
                                                                      : "' matches nothing\n",
              stream);
        for (size_t i = 0; i < choice->near.count; i++) {
            fputs(i ? ", " : "         did you mean ", stream);
            safe_print(stream, choice->near.nearest[i].name);
        }
        fputs(choice->near.count
                  ? "?\n"
                  : "         a stripped file has only its exports, and an inlined function has no symbol\n",
              stream);
    }
    return has_chosen;
}
