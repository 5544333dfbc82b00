#include "outside/report/site_frames.h"

#include "core/base/macros.h"
#include "outside/analysis/threads/runtimes.h"

enum {
    MAX_FRAMES = 16,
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
