/* Stacks for people: threads that share one are shown together, and a recursion is shown once. */
#include "core/base/macros.h"
#include "outside/report/run_report.h"
#include "outside/report/safe_text.h"
#include "outside/report/stack_formats.h"
#include "outside/support/files.h"

#include <string.h>

enum {
    MAX_NAMES = 8,
    MAX_TIDS = 8,
    MOST_NAME_WIDTH = 60,
    LONGEST_CYCLE = 64,
    LEAST_FOLDED = 8, /* frames */
};

static void print_name(struct page *page, const char *name)
{
    if (!name)
        return;
    fputs(" \"", page->stream);
    safe_print(page->stream, name);
    fputc('"', page->stream);
}

static void print_activity(struct page *page, const struct target_thread *thread)
{
    if (thread->signal) {
        const char *name = sigabbrev_np(thread->signal);
        fputs(", ", page->stream);
        if (name)
            page_print(page, STYLE_BAD, "got SIG%s", name);
        else
            page_print(page, STYLE_BAD, "got signal %d", thread->signal);
        if (thread->fault)
            fprintf(page->stream, ": %s", thread->fault);
    } else if (thread->state || thread->system_call) {
        fprintf(page->stream, ", %s%s%s%s", thread->state ? thread->state : "",
                thread->state && thread->system_call ? " " : "", thread->system_call ? "in " : "",
                thread->system_call ? thread->system_call : "");
    }
}

void page_thread(struct page *page, const struct target_thread *thread)
{
    page_print(page, STYLE_STRONG, "%s %d", target_thread_kind(thread), thread->tid);
    print_name(page, thread->name);
    print_activity(page, thread);
}

static int compare_text(const char *left, const char *right)
{
    return strcmp(left ? left : "", right ? right : "");
}

static int compare_activity(const struct target_thread *left, const struct target_thread *right)
{
    int order = COMPARE(right->signal, left->signal);
    order = order ? order : compare_text(left->kind, right->kind);
    order = order ? order : compare_text(left->state, right->state);
    return order ? order : compare_text(left->system_call, right->system_call);
}

static int compare_threads(const void *left_item, const void *right_item)
{
    const struct target_thread *left = *(const struct target_thread *const *)left_item;
    const struct target_thread *right = *(const struct target_thread *const *)right_item;
    int order = compare_activity(left, right);
    order = order ? order : strverscmp(left->name ? left->name : "", right->name ? right->name : "");
    return order ? order : COMPARE(left->tid, right->tid);
}

/* As `: "io" 41, 42; "log" 43`. */
static void print_members(struct page *page, const struct target_thread *const *threads, size_t count)
{
    size_t names = 0;
    size_t shown = 0;
    for (size_t i = 0, of_name = 0; i < count; i++, of_name++) {
        if (i == 0 || compare_text(threads[i - 1]->name, threads[i]->name) != 0) {
            if (++names > MAX_NAMES)
                break;
            fputc(i ? ';' : ':', page->stream);
            print_name(page, threads[i]->name);
            of_name = 0;
        }
        if (of_name < MAX_TIDS) {
            fprintf(page->stream, "%s %d", of_name ? "," : "", threads[i]->tid);
            shown++;
        }
    }
    if (shown < count)
        page_print(page, STYLE_FAINT, " and %zu more", count - shown);
}

/* A line for each thing that they are doing. */
static void print_threads(struct page *page, const struct stack_group *group)
{
    size_t count = group->threads.count;
    AUTO_FREE const struct target_thread **sorted = calloc(count, sizeof(void *));
    if (sorted)
        qsort(memcpy(sorted, group->threads.items, count * sizeof(void *)), count, sizeof(void *), compare_threads);
    const struct target_thread *const *threads = sorted ? sorted : group->threads.items;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_activity(threads[first], threads[end]) == 0)
            end++;
        fputs(first ? "and " : "", page->stream);
        if (end - first == 1) {
            page_thread(page, threads[first]);
        } else {
            page_print(page, STYLE_STRONG, "%zu %ss", end - first, target_thread_kind(threads[first]));
            print_activity(page, threads[first]);
            print_members(page, threads + first, end - first);
        }
        fputc('\n', page->stream);
    }
}

struct cycle {
    size_t length, repeats; /* after the first round */
};

/* Equal frames are the same object. */
static struct cycle cycle_at(const struct frame *const *frames, size_t count)
{
    for (size_t length = 1; length <= LONGEST_CYCLE && 3 * length <= count; length++) {
        size_t matched = 0;
        while (length + matched < count && frames[matched] == frames[length + matched])
            matched++;
        if (matched >= 2 * length && ROUND_DOWN(matched, length) >= LEAST_FOLDED)
            return (struct cycle){length, matched / length};
    }
    return (struct cycle){1, 0};
}

static int name_column(const struct stack_group *group)
{
    enum {
        MOST_MEASURED = 1000
    };
    int width = 0;
    for (size_t i = 0; i < LESSER(group->frame_count, (size_t)MOST_MEASURED); i++)
        for (struct frame frame = *group->frames[i]; frame.location; frame.location = frame.location->outer)
            if (frame.location->file)
                width = GREATER(width, frame_name_width(&frame));
    return LESSER(width, (int)MOST_NAME_WIDTH) + 2;
}

/* Returns how many lines, since each inlined call has its own. */
static size_t print_frame(struct page *page, struct frame frame, size_t number, int column)
{
    size_t lines = 0;
    for (; frame.location; frame.location = frame.location->outer) {
        page_print(page, STYLE_FAINT, "  #%-3zu ", number + lines++);
        page_frame(page, &frame, column);
        fputc('\n', page->stream);
    }
    return lines;
}

void page_stack_group(struct page *page, const struct stack_group *group)
{
    print_threads(page, group);
    int column = name_column(group);
    for (size_t i = 0, number = 0; i < group->frame_count;) {
        struct cycle cycle = cycle_at(group->frames + i, group->frame_count - i);
        size_t first = number;
        for (size_t k = 0; k < cycle.length; k++) {
            if (group->is_signalled[i + k])
                page_print(page, STYLE_WARNING, "       a signal interrupted the frame below\n");
            number += print_frame(page, *group->frames[i + k], number, column);
        }
        size_t lines = number - first;
        if (cycle.repeats && lines == 1)
            page_print(page, STYLE_WARNING, "       the frame above repeats %zu more times\n", cycle.repeats);
        else if (cycle.repeats)
            page_print(page, STYLE_WARNING, "       the %zu frames above repeat %zu more times\n", lines,
                       cycle.repeats);
        number += lines * cycle.repeats;
        i += cycle.length * (cycle.repeats + 1);
    }
    if (group->stopped_because) {
        page_print(page, STYLE_WARNING, "  incomplete: ");
        safe_print(page->stream, group->stopped_because);
        fputc('\n', page->stream);
    }
}

static void print_title(struct page *page, const struct stack_result *result)
{
    const char *name = result->name ? result->name : "the program";
    if (result->pid)
        page_process_name(page, name, result->pid);
    else
        safe_print(page->stream, name);
    for (size_t first = 0, end = 0; first < result->threads.count; first = end) {
        const char *kind = target_thread_kind(result->threads.items[first].thread);
        while (end < result->threads.count && !strcmp(kind, target_thread_kind(result->threads.items[end].thread)))
            end++;
        fprintf(page->stream, "%s %zu %s%s", first ? "," : ":", end - first, kind, plural(end - first));
    }
    if (result->groups.count < result->threads.count)
        fprintf(page->stream, ", %zu different stack%s", result->groups.count, plural(result->groups.count));
    fputc('\n', page->stream);
}

bool stacks_write_text(FILE *stream, const void *stacks)
{
    const struct stack_result *result = stacks;
    struct page page;
    page_open(&page, stream);
    if (result->threads.count)
        print_title(&page, result);
    VECTOR_FOR_EACH (group, &result->groups) {
        fputc('\n', stream);
        page_stack_group(&page, *group);
    }
    return true;
}
