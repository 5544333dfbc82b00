/* Small helpers for files and descriptors. */
#pragma once

#include "core/base/macros.h"

#include <grapnel/error.h>

#include <dirent.h>
#include <stdbool.h>
#include <stdlib.h>

static inline void free_at(void *pointer)
{
    free(*(void **)pointer);
}

/* Closes the descriptor unless it is -1, and makes it -1. Keeps errno. */
void close_at(int *fd);

#define AUTO_FREE CLEANUP(free_at)
#define AUTO_CLOSE CLEANUP(close_at)

/* The whole of a text file, such as those in /proc, to be freed. NULL if it cannot be read. */
__attribute__((format(printf, 1, 2))) char *file_read(const char *path_format, ...);

/* Opens for reading, unless it is a device, a FIFO or the like: the path may come from a target. -1 with errno. */
int file_open_regular(const char *path);

/* Whether both paths lead to one regular file. */
bool file_is_same(const char *path, const char *other_path);

/* For large scratch data: in TMPDIR or /var/tmp, or failing that in memory. -1 with errno. */
int file_open_nameless(void);

/* The next entry whose name is a positive number, as in /proc; 0 at the end. */
int directory_next_number(DIR *directory);

enum grapnel_status status_from_errno(int number);
