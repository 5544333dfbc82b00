#include "outside/report/site_text.h"

#include "core/base/macros.h"
#include "outside/analysis/threads/gates.h"
#include "outside/analysis/threads/runtimes.h"
#include "outside/report/safe_text.h"

#include <inttypes.h>

enum {
    MAX_FRAMES = 16,
    MAX_NAMES = 4,
    MAX_TIDS = 6,
    ID_COLUMN = 51,
    LEAST_NAME_WIDTH = 30,
    MOST_NAME_WIDTH = 60
};

struct shown_frames {
    struct frame frames[MAX_FRAMES];
    size_t count, left_out;
};

/* Each inlined call is a frame. Generated code has nothing to show but an address. */
static void choose_frames(const struct site *site, bool fold, struct shown_frames *shown)
{
    shown->count = shown->left_out = 0;
    for (size_t i = 0; i < site->depth; i++) {
        for (struct frame frame = site->stack[i]; frame.location; frame.location = frame.location->outer) {
            if (fold && (!frame.module || frame_is_plumbing(frame.module, frame.location)))
                continue;
            if (shown->count < MAX_FRAMES)
                shown->frames[shown->count++] = frame;
            else
                shown->left_out++;
        }
    }
    if (fold && shown->count == 0)
        choose_frames(site, false, shown);
}

static void print_frame(struct page *page, const struct frame *frame, int name_width)
{
    page_frame_name(page, frame);
    if (frame->location->file) {
        page_pad(page, frame_name_width(frame), name_width + 2);
        page_frame_source(page, frame);
    }
}

void page_site_frames(struct page *page, const struct site *site)
{
    struct shown_frames shown;
    choose_frames(site, true, &shown);
    /* Every std::thread, and every thread of Rust's, begins in one function of its standard library. */
    const struct frame *routine = &site->routine;
    bool shows_routine = !frame_is_plumbing(routine->module, routine->location) ||
                         (routine->module && !strcmp(routine->module->short_name, "libc"));
    int width = GREATER((int)LEAST_NAME_WIDTH, shows_routine ? frame_name_width(routine) : 0);
    for (size_t i = 0; i < shown.count; i++)
        width = GREATER(width, frame_name_width(&shown.frames[i]));
    width = LESSER(width, (int)MOST_NAME_WIDTH);

    if (shows_routine) {
        page_label(page, "runs");
        print_frame(page, routine, width);
        fputc('\n', page->stream);
    }
    for (size_t i = 0; i < shown.count; i++) {
        page_label(page, i == 0 ? "started" : "");
        print_frame(page, &shown.frames[i], width);
        fputc('\n', page->stream);
    }
    if (shown.left_out || site->is_truncated) {
        page_label(page, "");
        page_print(page, STYLE_FAINT, "... and %s%zu more\n", site->is_truncated ? "over " : "", shown.left_out);
    }
}

void page_site_origin(struct page *page, const struct site *site)
{
    struct shown_frames shown;
    choose_frames(site, true, &shown);
    print_frame(page, shown.count ? &shown.frames[0] : &site->routine, 0);
}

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

static void print_advice(struct page *page, const struct site *site)
{
    bool is_one = site->threads.count == 1;
    const char *them = is_one ? "it" : "them";
    if (site->runtime) {
        page_label(page, "owner");
        fprintf(page->stream, "%s\n", site->runtime);
        return;
    }
    page_label(page, "fix");
    if (site->counts.unjoined)
        fprintf(page->stream, "join %s, or detach %s when %s created\n", them, them, is_one ? "it is" : "they are");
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
    width += page_print(page, STYLE_PLAIN, ", holding %s of stack", size_text(site->stack_bytes).text);
    page_pad(page, width, ID_COLUMN);
    page_print(page, STYLE_FAINT, "site %016" PRIx64, site->id);
    fputc('\n', page->stream);
    page_site_frames(page, site);
    print_threads(page, site);
    print_advice(page, site);
}

void page_sites(struct page *page, const struct process *process, bool with_runtimes, size_t limit)
{
    size_t count = 0;
    size_t threads_left_out = 0;
    VECTOR_FOR_EACH (site, &process->sites) {
        if (!(*site)->threads.count || ((*site)->runtime && !with_runtimes))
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
