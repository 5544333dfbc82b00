/* Where a report goes. A file appears by rename, whole or not at all, wherever it can be replaced.
 * It never replaces an ELF file. */
#pragma once

#include "outside/report/format.h"

#include <limits.h>

struct output {
    const char *path_pattern; /* in which %p is the pid, %e the program's name and %% a percent sign */
    const char *program;
    int fd;          /* open from the start for a pipe, a device or the like; otherwise -1 */
    bool is_private; /* only its owner may read it */
};

/* Fails now if writing would fail later, as far as that can be known. `path_pattern` "-" is stdout. */
enum grapnel_status output_prepare(struct output *output, const char *path_pattern, const char *program,
                                   struct grapnel_error *error);
enum grapnel_status output_write(struct output *output, int pid, report_writer *write, const void *result,
                                 struct grapnel_error *error);

/* For a file that is of use also when it is cut short, and so is written in place. -1 with errno set. */
int output_open(const struct output *output, int pid);

void output_name(const struct output *output, int pid, char path[PATH_MAX]);
/* Fails if the report would replace `input`, which may be NULL. `what` is such as "the trace itself". */
enum grapnel_status output_spare(const struct output *output, int pid, const char *input, const char *what,
                                 struct grapnel_error *error);

/* Through a buffer, and a descriptor of its own. False with errno set. */
bool output_to_descriptor(int fd, report_writer *write, const void *result);
