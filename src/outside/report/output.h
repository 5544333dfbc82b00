/* Where a report goes. A file appears by rename, whole or not at all, wherever it can be replaced. */
#pragma once

#include <grapnel/error.h>

#include <stdbool.h>
#include <stdio.h>

/* Writes a report. False when out of memory; the stream keeps its own errors. */
typedef bool report_writer(FILE *stream, const void *result);

struct output {
    const char *path_pattern; /* in which %p is the pid, %e the program's name and %% a percent sign */
    const char *program;
    int fd; /* open from the start for a pipe, a device or the like; otherwise -1 */
};

/* Fails now if writing would fail later, as far as that can be known. `path_pattern` "-" is stdout. */
enum grapnel_status output_prepare(struct output *output, const char *path_pattern, const char *program,
                                   struct grapnel_error *error);
enum grapnel_status output_write(struct output *output, int pid, report_writer *write, const void *result,
                                 struct grapnel_error *error);

/* Through a buffer, and a descriptor of its own. False with errno set. */
bool output_to_descriptor(int fd, report_writer *write, const void *result);
