#include "outside/report/site_vitals.h"

#include "core/base/macros.h"
#include "outside/analysis/threads/runtimes.h"
#include "outside/report/amounts.h"
#include "outside/report/safe_text.h"

#include <inttypes.h>

enum {
    MAX_STACKS = 3,
    MAX_STACK_FRAMES = 6,
    NAME_COLUMN = 32
};

static void print_trend(struct page *page, const struct site *site)
{
    const struct trend *trend = &site->trend;
    struct amount_text span = span_text((double)trend->span_ms / 1000);
    if (trend->kind == TREND_UNKNOWN)
        return;
    page_label(page, "trend");
    if (trend->kind == TREND_LEAK) {
        page_print(page, STYLE_BAD, "leak");
        fprintf(page->stream, ": it has grown by %s for %s\n", rate_text(trend->per_second).text, span.text);
    } else if (trend->kind == TREND_POOL) {
        fputs("pool: it has levelled off\n", page->stream);
    } else {
        fprintf(page->stream, "churn: %s short threads in %s, %s\n", count_text(site->counts.created).text, span.text,
                rate_text(trend->per_second).text);
    }
}

static void print_stack(struct page *page, const struct stack_group *stack)
{
    size_t shown = 0;
    for (size_t i = 0; i < stack->frame_count && shown < MAX_STACK_FRAMES; i++) {
        for (struct frame frame = *stack->frames[i]; frame.location; frame.location = frame.location->outer) {
            if (frame_is_plumbing(frame.module, frame.location) || shown++ >= MAX_STACK_FRAMES)
                continue;
            page_label(page, "");
            page_frame(page, &frame, NAME_COLUMN);
            fputc('\n', page->stream);
        }
    }
}

struct crowd {
    const struct thread_stack *first;
    size_t count;
};

/* Of the site's threads, the most that share a stack which is not among the `shown`. */
static struct crowd largest_crowd(const struct site *site, const struct crowd *shown, size_t shown_count)
{
    struct table counts = {0};
    struct arena arena = {0};
    struct crowd largest = {0};
    VECTOR_FOR_EACH (thread, &site->threads) {
        bool is_wanted = thread->now != NULL;
        for (size_t i = 0; is_wanted && i < shown_count; i++)
            is_wanted = thread->now->group != shown[i].first->group;
        if (!is_wanted)
            continue;
        uint64_t key = (uintptr_t)thread->now->group;
        size_t *count = table_find(&counts, key);
        count = count ? count : table_add(&counts, key, arena_allocate(&arena, sizeof *count));
        if (count && ++*count > largest.count)
            largest = (struct crowd){thread->now, *count};
    }
    table_free(&counts, NULL);
    arena_free(&arena);
    return largest;
}

static void print_whereabouts(struct page *page, const struct site *site)
{
    struct crowd shown[MAX_STACKS];
    size_t left = 0;
    VECTOR_FOR_EACH (thread, &site->threads)
        left += thread->now != NULL;
    for (size_t i = 0; left && i < MAX_STACKS && (shown[i] = largest_crowd(site, shown, i)).first; i++) {
        const struct target_thread *thread = shown[i].first->thread;
        page_label(page, "now");
        fprintf(page->stream, "%zu %s%s%s\n", shown[i].count, thread->state ? thread->state : "",
                thread->system_call ? " in " : "", thread->system_call ? thread->system_call : "");
        print_stack(page, shown[i].first->group);
        left -= shown[i].count;
    }
    if (left) {
        page_label(page, "now");
        fprintf(page->stream, "%zu elsewhere\n", left);
    }
}

void page_site_vitals(struct page *page, const struct site *site)
{
    print_trend(page, site);
    if (site_cpu_ms(site)) {
        page_label(page, "cost");
        fprintf(page->stream, "%s of CPU time\n", span_text((double)site_cpu_ms(site) / 1000).text);
    }
    print_whereabouts(page, site);
    size_t stranded = 0;
    VECTOR_FOR_EACH (thread, &site->threads)
        stranded += thread->is_in_unloaded_code;
    if (stranded) {
        page_label(page, "danger");
        page_print(page, STYLE_BAD, "%zu still ran when the library of %s start routine was unloaded\n", stranded,
                   stranded == 1 ? "its" : "their");
    }
}

static void print_amount(FILE *stream, uint64_t amount, const char *unit)
{
    if (strcmp(unit, "bytes") == 0)
        fputs(size_text(amount).text, stream);
    else
        fprintf(stream, "%" PRIu64 " %s", amount, unit);
}

void page_limit(struct page *page, const struct limit *limit)
{
    page_print(page, STYLE_STRONG, "%s", limit->name);
    fputs(" is ", page->stream);
    print_amount(page->stream, limit->maximum, limit->unit);
    if (limit->used) {
        fputs(", with ", page->stream);
        print_amount(page->stream, limit->used, limit->unit);
        fputs(" in use", page->stream);
    }
}

void page_outlook(struct page *page, const struct process *process)
{
    if (!process->outlook.limit.name)
        return;
    page_print(page, STYLE_BAD, "at this rate it reaches a limit in about %s",
               span_text(process->outlook.seconds).text);
    fputs(": ", page->stream);
    page_limit(page, &process->outlook.limit);
    fputc('\n', page->stream);
}
