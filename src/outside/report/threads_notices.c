/* What `grapnel threads` says beside its report: a failed creation, a failed gate, and what it could not see. */
#include "outside/analysis/threads/suppressions.h"
#include "outside/report/safe_text.h"
#include "outside/report/site_text.h"
#include "outside/report/site_vitals.h"
#include "outside/report/threads_formats.h"

#include <inttypes.h>

enum {
    MAX_HOLDERS = 5,
    MAX_LISTED = 10
};

static void print_limit(struct page *page, const struct creation_failure *failure)
{
    const struct limit *limit = &failure->limit;
    page_label(page, "limit");
    if (!limit->name) {
        fputs("none that grapnel can read was near\n", page->stream);
        return;
    }
    page_limit(page, limit);
    fprintf(page->stream, "; the new stack is %s\n", size_text(failure->stack_size).text);
    page_label(page, "raise");
    fprintf(page->stream, "%s\n", limit->remedy);
}

void threads_print_failure(FILE *stream, const struct process *process, const struct creation_failure *failure)
{
    struct page page;
    page_open(&page, stream);
    fputs("grapnel: ", stream);
    page_process_name(&page, process->executable, process->pid);
    const char *name = strerrorname_np(failure->error);
    page_print(&page, STYLE_BAD, " failed to create a thread");
    fprintf(stream, ": %s (%s)\n", strerror(failure->error), name ? name : "unknown");
    bool ran_out = failure == &process->failures[FAILURE_OF_RESOURCES];
    if (ran_out)
        print_limit(&page, failure);
    if (failure->site)
        page_site_frames(&page, failure->site);
    if (ran_out) {
        page_label(&page, "holds");
        fprintf(stream, "%" PRIu64 " running and %" PRIu64 " never joined\n", process->counts.running,
                process->counts.unjoined);
        page_sites(&page, process, SITES_AND_RUNTIMES, MAX_HOLDERS);
    }
    fputc('\n', stream);
}

static uint64_t site_running(const struct site *site)
{
    return site->runtime ? 0 : site->counts.running;
}

static uint64_t site_beyond_baseline(const struct site *site)
{
    return site_is_beyond_baseline(site) ? leak_count(site->counts) : 0;
}

void threads_print_origin(struct page *page, const struct site *site)
{
    if (site->is_found && !site->routine.address)
        fputs("an unknown creator", page->stream);
    else
        page_site_origin(page, site);
}

static void print_difference(struct page *page, const struct site *site)
{
    const struct site_comparison *comparison = &site->comparison;
    if (comparison->is_new)
        fprintf(page->stream, ": site %016" PRIx64 " is new", site->id);
    else
        fprintf(page->stream, ": site %016" PRIx64 " grew from %" PRIu64 " to %" PRIu64, site->id,
                comparison->own_before, comparison->own_now);
}

static void print_culprits(struct page *page, const struct process *process, uint64_t (*count_of)(const struct site *))
{
    size_t listed = 0;
    VECTOR_FOR_EACH (site, &process->sites) {
        uint64_t count = count_of(*site);
        if (!count || listed++ >= MAX_LISTED)
            continue;
        fprintf(page->stream, "         %" PRIu64 " from ", count);
        threads_print_origin(page, *site);
        fputs(" (", page->stream);
        safe_print(page->stream, (*site)->threads.items[0].name);
        fputc(')', page->stream);
        if (count_of == site_beyond_baseline)
            print_difference(page, *site);
        fputc('\n', page->stream);
    }
    if (listed > MAX_LISTED)
        fprintf(page->stream, "         and from %zu more site%s\n", listed - MAX_LISTED, plural(listed - MAX_LISTED));
}

static void print_unjudged(struct page *page, const struct process *process)
{
    uint64_t count = 0;
    VECTOR_FOR_EACH (site, &process->sites)
        count += (*site)->is_found ? site_running(*site) : 0;
    if (count)
        page_print(page, STYLE_WARNING,
                   "grapnel: --check judges only the threads that were created while attached, and not the %" PRIu64
                   " from before\n",
                   count);
}

void threads_print_gates(FILE *stream, const struct gates *gates, const struct thread_result *result)
{
    struct page page;
    page_open(&page, stream);
    VECTOR_FOR_EACH (entry, &result->processes) {
        const struct process *process = *entry;
        struct gate_breach breach = gates_apply(gates, process);
        if (breach.unreleased) {
            page_print(&page, STYLE_BAD, "grapnel: --check failed: ");
            page_process_name(&page, process->executable, process->pid);
            fprintf(stream, " left %" PRIu64 " thread%s neither joined nor detached\n", breach.unreleased,
                    plural(breach.unreleased));
            print_culprits(&page, process, site_unreleased);
        }
        if (gates->check && result->is_attached)
            print_unjudged(&page, process);
        if (breach.running) {
            page_print(&page, STYLE_BAD, "grapnel: --max-running %" PRIu64 " failed: ", gates->max_running);
            page_process_name(&page, process->executable, process->pid);
            fprintf(stream, " left %" PRIu64 " thread%s running\n", breach.running, plural(breach.running));
            print_culprits(&page, process, site_running);
        }
        if (breach.beyond_baseline) {
            page_print(&page, STYLE_BAD, "grapnel: --baseline failed: ");
            page_process_name(&page, process->executable, process->pid);
            fprintf(stream, " has %" PRIu64 " new or grown site%s\n", breach.beyond_baseline,
                    plural(breach.beyond_baseline));
            print_culprits(&page, process, site_beyond_baseline);
        }
    }
    if (gates_judge(gates, result) == GATES_BLIND)
        page_print(&page, STYLE_BAD, "grapnel: the gate cannot pass, because not everything was observed\n");
}

void threads_print_unused_suppressions(FILE *stream, const struct thread_result *result)
{
    for (size_t i = 0; result->suppressions && i < result->suppressions->rules.count; i++) {
        const struct suppression *rule = result->suppressions->rules.items[i];
        if (rule->is_used)
            continue;
        fputs("grapnel: unused suppression: ", stream);
        safe_print(stream, rule->path);
        fprintf(stream, ":%zu: ", rule->line);
        safe_print(stream, rule->text);
        fputc('\n', stream);
    }
}

static void print_unobserved(struct page *page, const struct thread_result *result)
{
    size_t listed = 0;
    VECTOR_FOR_EACH (entry, &result->processes) {
        const struct process *process = *entry;
        if (process->no_stacks_because) {
            page_print(page, STYLE_WARNING, "no stacks");
            page_reason(page, process->no_stacks_because);
        }
        if (((!process->unobserved_because || process->is_suppressed) && !process->dropped) || listed++ >= MAX_LISTED)
            continue;
        page_print(page, STYLE_WARNING, "not observed: ");
        if (!process->unobserved_because)
            fprintf(page->stream, "%" PRIu64 " thread%s of ", process->dropped, plural(process->dropped));
        page_process_name(page, process->executable, process->pid);
        page_reason(page,
                    process->unobserved_because ? process->unobserved_because : "the recording was full or damaged");
    }
    if (listed > MAX_LISTED)
        fprintf(page->stream, "not observed: %zu more; --format json lists them all\n", listed - MAX_LISTED);
    if (result->lost)
        fprintf(page->stream, "not observed: %" PRIu64 " more threads or processes: the recording was full\n",
                result->lost);
}

void threads_print_blind_spots(FILE *stream, const struct thread_result *result)
{
    struct page page;
    page_open(&page, stream);
    print_unobserved(&page, result);
    VECTOR_FOR_EACH (module, &result->modules->modules) {
        if (!(*module)->is_lost)
            continue;
        page_print(&page, STYLE_WARNING, "no names: ");
        safe_print(stream, (*module)->path);
        fputs(" has been replaced or deleted, or cannot be read\n", stream);
    }
    page_alive(&page, &result->alive);
}
