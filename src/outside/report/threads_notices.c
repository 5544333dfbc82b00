/* What `grapnel threads` says beside its report: a failed creation, a failed gate, and what it could not see. */
#include "outside/report/safe_text.h"
#include "outside/report/site_text.h"
#include "outside/report/threads_formats.h"

#include <inttypes.h>

enum {
    MAX_HOLDERS = 5,
    MAX_LISTED = 10
};

static void print_amount(FILE *stream, uint64_t amount, const char *unit)
{
    if (strcmp(unit, "bytes") == 0)
        fputs(size_text(amount).text, stream);
    else
        fprintf(stream, "%" PRIu64 " %s", amount, unit);
}

static void print_limit(struct page *page, const struct creation_failure *failure)
{
    const struct limit *limit = &failure->limit;
    page_label(page, "limit");
    if (!limit->name) {
        fputs("none that grapnel can read was near\n", page->stream);
        return;
    }
    page_print(page, STYLE_STRONG, "%s", limit->name);
    fputs(" is ", page->stream);
    print_amount(page->stream, limit->maximum, limit->unit);
    if (limit->used) {
        fputs(", with ", page->stream);
        print_amount(page->stream, limit->used, limit->unit);
        fputs(" in use", page->stream);
    }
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
        page_sites(&page, process, true, MAX_HOLDERS);
    }
    fputc('\n', stream);
}

static uint64_t site_running(const struct site *site)
{
    return site->runtime ? 0 : site->counts.running;
}

static void print_culprits(struct page *page, const struct process *process, uint64_t (*count_of)(const struct site *))
{
    size_t listed = 0;
    VECTOR_FOR_EACH (site, &process->sites) {
        uint64_t count = count_of(*site);
        if (!count || listed++ >= MAX_LISTED)
            continue;
        fprintf(page->stream, "         %" PRIu64 " from ", count);
        page_site_origin(page, *site);
        fputs(" (", page->stream);
        safe_print(page->stream, (*site)->threads.items[0].name);
        fputs(")\n", page->stream);
    }
    if (listed > MAX_LISTED)
        fprintf(page->stream, "         and from %zu more site%s\n", listed - MAX_LISTED, plural(listed - MAX_LISTED));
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
        if (breach.running) {
            page_print(&page, STYLE_BAD, "grapnel: --max-running %" PRIu64 " failed: ", gates->max_running);
            page_process_name(&page, process->executable, process->pid);
            fprintf(stream, " left %" PRIu64 " thread%s running\n", breach.running, plural(breach.running));
            print_culprits(&page, process, site_running);
        }
    }
    if (gates_judge(gates, result) == GATES_BLIND)
        page_print(&page, STYLE_BAD, "grapnel: the gate cannot pass, because not everything was observed\n");
}

static void print_unobserved(struct page *page, const struct thread_result *result)
{
    size_t listed = 0;
    VECTOR_FOR_EACH (entry, &result->processes) {
        const struct process *process = *entry;
        if ((!process->unobserved_because && !process->dropped) || listed++ >= MAX_LISTED)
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
    VECTOR_FOR_EACH (module, &result->modules.modules) {
        if (!(*module)->is_lost)
            continue;
        page_print(&page, STYLE_WARNING, "no names: ");
        safe_print(stream, (*module)->path);
        fputs(" has been replaced or deleted, or cannot be read\n", stream);
    }
    page_alive(&page, &result->alive);
}
