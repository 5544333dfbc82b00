#include "outside/report/site_text.h"

#include "outside/analysis/threads/gates.h"
#include "outside/report/safe_text.h"
#include "outside/report/site_vitals.h"

#include <inttypes.h>

enum {
    MAX_NAMES = 4,
    MAX_TIDS = 6,
    ID_COLUMN = 51
};

/* Returns how many threads have that name. */
static size_t print_threads_named(struct page *page, const struct site *site, const char *name)
{
    size_t count = 0;
    safe_print(page->stream, name);
    VECTOR_FOR_EACH (thread, &site->threads)
        if (strcmp(thread->name, name) == 0 && count++ < MAX_TIDS)
            fprintf(page->stream, "%s%d", count == 1 ? " (" : ", ", thread->tid);
    if (count > MAX_TIDS)
        fprintf(page->stream, " and %zu more", count - MAX_TIDS);
    fputc(')', page->stream);
    return count;
}

static void print_threads(struct page *page, const struct site *site)
{
    const char *names[MAX_NAMES];
    size_t name_count = 0;
    size_t covered = 0;
    page_label(page, "threads");
    VECTOR_FOR_EACH (thread, &site->threads) {
        bool is_new = name_count < MAX_NAMES;
        for (size_t i = 0; is_new && i < name_count; i++)
            is_new = strcmp(names[i], thread->name) != 0;
        if (!is_new)
            continue;
        fputs(name_count ? ", " : "", page->stream);
        names[name_count++] = thread->name;
        covered += print_threads_named(page, site, thread->name);
    }
    if (covered < site->threads.count)
        fprintf(page->stream, " and %zu more", site->threads.count - covered);
    fputc('\n', page->stream);
}

static void print_pool(struct page *page, const struct site *site)
{
    page_label(page, "pool");
    safe_print(page->stream, site->pool);
    fputc('\n', page->stream);
}

static void print_advice(struct page *page, const struct site *site)
{
    bool is_one = site->threads.count == 1;
    const char *them = is_one ? "it" : "them";
    if (site->runtime) {
        page_label(page, "owner");
        fprintf(page->stream, "%s\n", site->runtime);
        return;
    }
    if (site->is_found ||
        (!site->counts.unjoined && (site->trend.kind == TREND_POOL || site->trend.kind == TREND_CHURN)))
        return;
    page_label(page, "fix");
    if (site->counts.unjoined)
        fprintf(page->stream, "join %s, or detach %s when %s created\n", them, them, is_one ? "it is" : "they are");
    else if (site->trend.kind == TREND_LEAK)
        fputs("stop each one when its work is done, or reuse them\n", page->stream);
    else
        fprintf(page->stream, "unless %s meant to last, %s %s\n", is_one ? "it is" : "they are",
                site_unreleased(site) ? "stop and join" : "stop", them);
}

static void print_site(struct page *page, const struct site *site)
{
    struct thread_counts counts = site->counts;
    int width = 0;
    if (counts.unjoined)
        width += page_print(page, STYLE_BAD, "%" PRIu64 " never joined", counts.unjoined);
    if (counts.unjoined && counts.running)
        width += page_print(page, STYLE_PLAIN, " and ");
    if (counts.running)
        width += page_print(page, STYLE_WARNING, "%" PRIu64 " still running", counts.running);
    if (!leak_count(counts))
        width += page_print(page, STYLE_PLAIN, "none left");
    else if (!site->is_found)
        width += page_print(page, STYLE_PLAIN, ", holding %s of stack", size_text(site->stack_bytes).text);
    page_pad(page, width, ID_COLUMN);
    page_print(page, STYLE_FAINT, "site %016" PRIx64, site->id);
    fputc('\n', page->stream);
    if (site->routine.address)
        page_site_frames(page, site);
    if (site->is_found) {
        page_label(page, "started");
        page_print(page, STYLE_FAINT, "by an unknown creator\n");
    }
    if (site->threads.count)
        print_threads(page, site);
    else if (site->pool)
        print_pool(page, site);
    page_site_vitals(page, site);
    print_advice(page, site);
}

void page_sites(struct page *page, const struct process *process, enum shown_sites shown, size_t limit)
{
    size_t count = 0;
    size_t threads_left_out = 0;
    VECTOR_FOR_EACH (site, &process->sites) {
        bool is_shown_churn = shown == SITES_AND_CHURN && (*site)->trend.kind == TREND_CHURN;
        if ((!(*site)->threads.count && !is_shown_churn) || ((*site)->runtime && shown != SITES_AND_RUNTIMES))
            continue;
        if (++count > limit) {
            threads_left_out += (*site)->threads.count;
            continue;
        }
        fputc('\n', page->stream);
        print_site(page, *site);
    }
    if (count > limit)
        fprintf(page->stream, "\n... and %zu more thread%s at %zu more site%s; --format json lists them all\n",
                threads_left_out, plural(threads_left_out), count - limit, plural(count - limit));
}
