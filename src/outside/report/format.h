/* A command's formats, and how one is picked. */
#pragma once

#include <grapnel/error.h>

#include <stdbool.h>
#include <stdio.h>

/* Writes a report. False when out of memory; the stream keeps its own errors. */
typedef bool report_writer(FILE *stream, const void *result);

/* In a list of them the first is the default, and one with no name is the end. */
struct format {
    const char *name;
    report_writer *write;
};

enum grapnel_status format_find(const struct format *formats, const char *name, const struct format **found,
                                struct grapnel_error *error);

/* By `name`, else by the extension of `path`, else the default. Either may be NULL. */
enum grapnel_status format_choose(const struct format *formats, const char *name, const char *path,
                                  const struct format **found, struct grapnel_error *error);
