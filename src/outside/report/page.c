#include "outside/report/page.h"

#include "core/base/macros.h"
#include "core/base/text.h"
#include "outside/report/progress.h"
#include "outside/report/safe_text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <unistd.h>

/* Deeply nested templates would fill the screen. JSON has the whole name. */
enum {
    MAX_FRAME_NAME = 200
};

void page_open(struct page *page, FILE *stream)
{
    const char *no_colour = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    progress_hide();
    page->stream = stream;
    page->has_colour = isatty(fileno(stream)) && !(no_colour && *no_colour) && !(terminal && !strcmp(terminal, "dumb"));
    if (!getcwd(page->directory, sizeof page->directory))
        page->directory[0] = '\0';
}

static void set_style(struct page *page, enum style style)
{
    static const char *const codes[] = {
        [STYLE_PLAIN] = "0",  [STYLE_STRONG] = "1",     [STYLE_FAINT] = "2",
        [STYLE_BAD] = "1;31", [STYLE_WARNING] = "1;33", [STYLE_GOOD] = "32",
    };
    if (page->has_colour)
        fprintf(page->stream, "\033[%sm", codes[style]);
}

int page_print(struct page *page, enum style style, const char *format, ...)
{
    if (style != STYLE_PLAIN)
        set_style(page, style);
    va_list arguments;
    va_start(arguments, format);
    int width = vfprintf(page->stream, format, arguments);
    va_end(arguments);
    if (style != STYLE_PLAIN)
        set_style(page, STYLE_PLAIN);
    return width;
}

void page_label(struct page *page, const char *label)
{
    page_print(page, STYLE_FAINT, "  %-9s", label);
}

void page_pad(struct page *page, int width, int column)
{
    fprintf(page->stream, "%*s", GREATER(column - width, 2), "");
}

static void spell_frame(const struct frame *frame, struct text *text)
{
    const struct grapnel_location *location = frame->location;
    uint64_t offset = location->function ? location->function_offset
                      : frame->module    ? frame->module_offset
                                         : frame->address;
    if (frame->module)
        text_add(text, frame->module->short_name);
    if (location->function) {
        text_add(text, frame->module ? "!" : "");
        text_add_bytes(text, location->function, MAX_FRAME_NAME);
        text_add(text, strlen(location->function) > MAX_FRAME_NAME ? "..." : "");
        /* The offset is from the start of that part, not of the function. */
        text_add(text, strstr(location->symbol, ".cold") ? ".cold" : "");
    }
    if (location->outer) {
        text_add(text, " (inlined)");
    } else if (offset || !location->function) {
        text_add(text, frame->module || location->function ? "+0x" : "0x");
        text_add_number(text, offset, 16);
    }
}

int frame_name_width(const struct frame *frame)
{
    char name[NAME_MAX + 2 * MAX_FRAME_NAME];
    struct text text = TEXT_IN(name);
    spell_frame(frame, &text);
    return (int)text.length;
}

static void print_source(struct page *page, const struct frame *frame)
{
    const char *below = page->directory[0] ? text_after(frame->location->file, page->directory) : NULL;
    set_style(page, STYLE_STRONG);
    safe_print(page->stream, below && *below == '/' ? below + 1 : frame->location->file);
    if (frame->location->line)
        fprintf(page->stream, ":%u", frame->location->line);
    set_style(page, STYLE_PLAIN);
}

void page_frame(struct page *page, const struct frame *frame, int column)
{
    char name[NAME_MAX + 2 * MAX_FRAME_NAME];
    struct text text = TEXT_IN(name);
    spell_frame(frame, &text);
    safe_print(page->stream, name);
    if (frame->location->file) {
        page_pad(page, (int)text.length, column);
        print_source(page, frame);
    }
}
