/* Text for people: colour, columns and frames, the same in every command. */
#pragma once

#include "outside/report/amounts.h"
#include "outside/symbols/module_set.h"

#include <limits.h>
#include <stdio.h>

enum style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_FAINT,
    STYLE_BAD,
    STYLE_WARNING,
    STYLE_GOOD,
};

struct page {
    FILE *stream;
    bool has_colour;
    char directory[PATH_MAX]; /* source files under the current one are shown relative to it */
};

/* Coloured on a terminal, unless NO_COLOR is set. Hides the progress line. */
void page_open(struct page *page, FILE *stream);

/* The format is ours. Whatever comes from a target goes through safe_print. Returns the width. */
__attribute__((format(printf, 3, 4))) int page_print(struct page *page, enum style style, const char *format, ...);
/* Begins an indented line with its label, which may be empty. */
void page_label(struct page *page, const char *label);
/* Pads from column `width` to `column`, with at least two spaces. */
void page_pad(struct page *page, int width, int column);

/* `module!function+0xoffset`, or `module+0xoffset` with no name; then, padded to `column`, any `file:line`. */
void page_frame(struct page *page, const struct frame *frame, int column);
int frame_name_width(const struct frame *frame);
