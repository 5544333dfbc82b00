/* Finds the file that the user means by LIB, and checks that the loader will take it. */
#pragma once

#include "outside/analysis/preload/library.h"

#include <limits.h>

/* Starts zeroed. */
struct library_file {
    struct linked_file linked; /* open if the library was read */
    char preload[PATH_MAX];    /* how LD_PRELOAD is to name it */
    char link[PATH_MAX];       /* a symbolic link that was made for that, or empty */
};

/* Reads the result's library into `library`. `why` preloads it as it was typed, and what would make the loader pass it
 * over is a problem in the result. `preload` names it so that it loads from anywhere, and fails where it cannot. */
enum grapnel_status library_file_open(struct library_file *file, const char *program, struct library *library,
                                      struct preload_result *result, struct grapnel_error *error);
void library_file_close(struct library_file *file);
