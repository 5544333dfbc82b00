#include "outside/report/site_frames.h"

#include "core/base/macros.h"
#include "outside/analysis/threads/runtimes.h"

enum {
    MAX_FRAMES = 16,
    LEAST_NAME_WIDTH = 30,
    MOST_NAME_WIDTH = 60
};

/* A managed frame is printed as a native one that has no module and no offset. */
struct shown_frames {
    struct frame frames[MAX_FRAMES];
    struct grapnel_location managed[MAX_FRAMES];
    size_t count, left_out;
};

static void show(struct shown_frames *shown, struct frame frame)
{
    if (shown->count < MAX_FRAMES)
        shown->frames[shown->count++] = frame;
    else
        shown->left_out++;
}

static struct frame as_frame(const struct managed_frame *managed, struct grapnel_location *location)
{
    *location = (struct grapnel_location){
        .function = managed->function, .symbol = "", .file = managed->file, .line = managed->line};
    return (struct frame){.location = location};
}

static bool is_folded(const struct site *site, const struct frame *frame)
{
    return frame_is_plumbing(frame->module, frame->location) ||
           (site->managed_depth && module_is_interpreter(frame->module));
}

/* Each inlined call is a frame. Generated code has nothing to show but an address. */
static void choose_frames(const struct site *site, bool fold, struct shown_frames *shown)
{
    shown->count = shown->left_out = 0;
    for (size_t i = 0; i < site->depth && (fold || !site->managed_depth); i++)
        for (struct frame frame = site->stack[i]; frame.location; frame.location = frame.location->outer)
            if (!fold || (frame.module && !is_folded(site, &frame)))
                show(shown, frame);
    for (size_t i = 0; i < site->managed_depth; i++) {
        if (fold && managed_frame_is_plumbing(site, &site->managed_stack[i]))
            continue;
        bool fits = shown->count < MAX_FRAMES;
        show(shown, fits ? as_frame(&site->managed_stack[i], &shown->managed[shown->count]) : (struct frame){0});
    }
    if (fold && shown->count == 0)
        choose_frames(site, false, shown);
}

static void print_frame(struct page *page, const struct frame *frame, int name_width)
{
    page_frame(page, frame, name_width + 2);
}

/* Which of the standard library's functions the program called, since that tells a pool from a timer or a thread. */
static void print_managed_notes(struct page *page, const struct site *site, int name_width)
{
    size_t first_own = site_first_own_managed_frame(site);
    if (first_own > 0 && first_own < site->managed_depth) {
        struct grapnel_location location;
        struct frame called = as_frame(&site->managed_stack[first_own - 1], &location);
        location.file = site_is_java(site) ? NULL : location.file;
        page_label(page, "through");
        print_frame(page, &called, name_width);
        fputc('\n', page->stream);
    }
    const char *language = site_missing_language(site);
    if (language) {
        page_label(page, "");
        page_print(page, STYLE_FAINT, "... its %s stack could not be read\n", language);
    }
}

void page_site_frames(struct page *page, const struct site *site)
{
    struct shown_frames shown;
    choose_frames(site, true, &shown);
    /* Every std::thread, and every thread of Rust's, begins in one function of its standard library. */
    const struct frame *routine = &site->routine;
    bool shows_routine = !is_folded(site, routine) || (routine->module && !strcmp(routine->module->short_name, "libc"));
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
    print_managed_notes(page, site, width);
}

void page_site_origin(struct page *page, const struct site *site)
{
    struct shown_frames shown;
    choose_frames(site, true, &shown);
    print_frame(page, shown.count ? &shown.frames[0] : &site->routine, 0);
}
