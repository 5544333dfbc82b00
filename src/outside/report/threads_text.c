/* The report for people: the answer first, then the sites of each process that has something to answer for. */
#include "core/base/hash.h"
#include "outside/analysis/threads/history.h"
#include "outside/report/amounts.h"
#include "outside/report/safe_text.h"
#include "outside/report/site_text.h"
#include "outside/report/site_vitals.h"
#include "outside/report/threads_formats.h"

#include <inttypes.h>

enum {
    MAX_SITES = 50,
    MAX_TWINS = 6, /* whose pids are shown */
};

struct summary {
    struct thread_counts own; /* `created` counts the runtimes' threads too */
    uint64_t of_runtimes;
    const char *runtime; /* the one that they all belong to, or "runtimes" */
    uint64_t failed_creates, suppressed, found;
    bool is_only_listed, has_churn;
    const char *name;
    size_t processes; /* that created any */
};

static void summarise(struct summary *summary, const struct process *process)
{
    summary->own.created += process->counts.created;
    summary->failed_creates += process->failed_creates;
    summary->suppressed += process->suppressed;
    summary->is_only_listed |= process->is_only_listed;
    summary->processes += process->counts.created > 0;
    VECTOR_FOR_EACH (entry, &process->sites) {
        const struct site *site = *entry;
        if (!site->runtime) {
            summary->own.running += site->counts.running;
            summary->own.unjoined += site->counts.unjoined;
            summary->found += site->is_found ? site->counts.running : 0;
            summary->has_churn |= site->trend.kind == TREND_CHURN;
        } else if (site->threads.count) {
            summary->of_runtimes += site->threads.count;
            summary->runtime = !summary->runtime || summary->runtime == site->runtime ? site->runtime : "runtimes";
        }
    }
}

static void print_end(struct page *page, struct process_ending end, bool is_alive)
{
    const char *signal = end.how == END_SIGNAL ? sigabbrev_np(end.value) : NULL;
    if (end.how == END_EXIT) {
        fprintf(page->stream, " exited with %d", end.value);
    } else if (signal) {
        fprintf(page->stream, " was killed by SIG%s", signal);
    } else if (end.how == END_SIGNAL) {
        fprintf(page->stream, " was killed by signal %d", end.value);
    } else if (end.how == END_EXEC) {
        fputs(" became ", page->stream);
        safe_print(page->stream, end.path);
    } else {
        fputs(is_alive ? " is still alive" : " ended", page->stream);
    }
    fputs(": ", page->stream);
}

static void print_summary(struct page *page, const struct summary *summary, bool is_complete)
{
    struct thread_counts own = summary->own;
    if (own.unjoined)
        page_print(page, STYLE_BAD, "%" PRIu64 " thread%s never joined", own.unjoined, plural(own.unjoined));
    if (own.unjoined && own.running)
        fputs(", ", page->stream);
    if (own.running)
        page_print(page, STYLE_WARNING, "%" PRIu64 "%s%s still running", own.running, own.unjoined ? "" : " thread",
                   own.unjoined ? "" : plural(own.running));
    if (!leak_count(own) && is_complete)
        page_print(page, STYLE_GOOD, "no leaked threads");
    if (!leak_count(own) && !is_complete)
        page_print(page, STYLE_WARNING,
                   summary->is_only_listed ? "no threads but the main one"
                                           : "not everything was observed; no leaks seen");
    if (summary->found && !summary->is_only_listed)
        fprintf(page->stream, ", of %" PRIu64 " with no known creator and %" PRIu64 " created", summary->found,
                own.created);
    else if (!summary->is_only_listed)
        fprintf(page->stream, ", of %" PRIu64 " created", own.created);
    if (summary->name) {
        fputs(" with a name like '", page->stream);
        safe_print(page->stream, summary->name);
        fputc('\'', page->stream);
    }
    if (summary->processes > 1)
        fprintf(page->stream, " in %zu processes", summary->processes);
    if (summary->of_runtimes)
        fprintf(page->stream, " (not counting %" PRIu64 " kept by %s)", summary->of_runtimes, summary->runtime);
    if (summary->suppressed)
        fprintf(page->stream, "; %" PRIu64 " suppressed", summary->suppressed);
    if (summary->failed_creates)
        page_print(page, STYLE_BAD, "; %" PRIu64 " creation%s failed", summary->failed_creates,
                   plural(summary->failed_creates));
    fputc('\n', page->stream);
}

static bool is_running(const struct thread_result *result)
{
    return result->end.how == END_UNKNOWN;
}

static struct summary summarise_all(const struct thread_result *result)
{
    struct summary summary = {
        .own.created = result->clean.created, .processes = result->clean.processes, .name = result->name};
    VECTOR_FOR_EACH (process, &result->processes)
        summarise(&summary, *process);
    return summary;
}

void threads_print_heading(struct page *page, const struct thread_result *result)
{
    struct summary summary = summarise_all(result);
    const struct process *command = result->processes.items[0];
    page_process_name(page, result->command[0], result->pid);
    if (summary.is_only_listed)
        fputs(": ", page->stream);
    else if (is_running(result) && (command->is_alive || !result->is_attached))
        fprintf(page->stream, " after %s: ", span_text((double)(result->taken - result->started) / 1000).text);
    else
        print_end(page, result->end, false);
    print_summary(page, &summary, thread_result_is_complete(result));
    page_outlook(page, command);
}

/* Equal for processes whose part of the report differs only in pids, tids and rates. */
static uint64_t likeness_of(const struct process *process)
{
    bool is_unique = process->is_command || process->target || process->outlook.limit.name;
    const uint64_t facts[] = {is_unique ? (uintptr_t)process : 0, process->is_alive,   process->end.how,
                              (uint64_t)process->end.value,       process->suppressed, process->failed_creates};
    uint64_t hash = hash_bytes(facts, sizeof facts, 0);
    hash = hash_string(process->end.path, hash_string(process->executable, hash));
    VECTOR_FOR_EACH (entry, &process->sites) {
        const struct site *site = *entry;
        if (site->runtime || (!site->threads.count && site->trend.kind != TREND_CHURN))
            continue;
        const uint64_t of_site[] = {site_key(site),        site->id,          site->counts.running,
                                    site->counts.unjoined, site->stack_bytes, site->trend.kind};
        hash = hash_bytes(of_site, sizeof of_site, hash);
        VECTOR_FOR_EACH (thread, &site->threads)
            hash = hash_string(thread->name, hash + thread->is_in_unloaded_code);
    }
    return hash;
}

/* Such as the workers that a server forks. */
struct twins {
    const struct process *first;
    size_t others;
    int pids[MAX_TWINS];
};

/* Without memory a process stays apart. */
static void group_twins(const struct thread_result *result, struct table *groups)
{
    VECTOR_FOR_EACH (process, &result->processes) {
        uint64_t likeness = likeness_of(*process);
        struct twins *twins = table_find(groups, likeness);
        if (twins && twins->others++ < MAX_TWINS)
            twins->pids[twins->others - 1] = (*process)->pid;
        if (twins || !(twins = malloc(sizeof *twins)))
            continue;
        *twins = (struct twins){.first = *process};
        if (!table_add(groups, likeness, twins))
            free(twins);
    }
}

static void print_twins(struct page *page, const struct twins *twins)
{
    fprintf(page->stream, "== the same threads are left in %zu more process%s: pid", twins->others,
            twins->others > 1 ? "es" : "");
    for (size_t i = 0; i < twins->others && i < MAX_TWINS; i++)
        fprintf(page->stream, "%s %d", i ? "," : "", twins->pids[i]);
    if (twins->others > MAX_TWINS)
        fprintf(page->stream, " and %zu more", twins->others - MAX_TWINS);
    fputc('\n', page->stream);
}

/* Returns whether it printed anything. `twins` may be NULL. */
static bool print_process(struct page *page, const struct process *process, const struct twins *twins,
                          bool needs_heading, bool shows_churn)
{
    struct summary summary = {0};
    summarise(&summary, process);
    if ((twins && twins->first != process) || (!leak_count(summary.own) && !(shows_churn && summary.has_churn)))
        return false;
    if (needs_heading) {
        fputs("\n== ", page->stream);
        page_process_name(page, process->executable, process->pid);
        print_end(page, process->end, process->is_alive);
        print_summary(page, &summary, true);
    }
    if (twins && twins->others)
        print_twins(page, twins);
    if (!process->is_command)
        page_outlook(page, process);
    page_sites(page, process, shows_churn ? SITES_AND_CHURN : SITES_ALONE, MAX_SITES);
    return true;
}

bool threads_write_text(FILE *stream, const void *thread_result)
{
    const struct thread_result *result = thread_result;
    struct page page;
    page_open(&page, stream);
    threads_print_heading(&page, result);
    bool has_several = summarise_all(result).processes > 1;
    bool has_sites = false;
    bool has_notes = !thread_result_is_complete(result) || result->alive.processes.count;
    struct table groups = {0};
    group_twins(result, &groups);
    VECTOR_FOR_EACH (process, &result->processes) {
        has_sites |= print_process(&page, *process, table_find(&groups, likeness_of(*process)),
                                   has_several || !(*process)->is_command, is_running(result));
        has_notes |= (*process)->no_stacks_because != NULL;
    }
    table_free(&groups, free);
    VECTOR_FOR_EACH (module, &result->modules->modules)
        has_notes |= (*module)->is_lost;
    if (has_notes && has_sites)
        fputc('\n', stream);
    threads_print_blind_spots(stream, result);
    return true;
}
