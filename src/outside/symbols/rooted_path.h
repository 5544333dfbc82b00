/* Paths as a target knows them, under its root: a sysroot, /proc/PID/root, or "" for this machine's own. Symbolic
 * links and ".." stay inside the root. */
#pragma once

#include "outside/symbols/elf_file.h"

#include <limits.h>

/* realpath inside `root`, which the result does not begin with. It is `path` itself if that leads nowhere. */
const char *rooted_real_path(const char *root, const char *path, char buffer[static PATH_MAX]);
/* As file_open_regular. `host_path` gets the file's name on this machine, also on failure. */
int rooted_open(const char *root, const char *path, char host_path[static PATH_MAX]);
enum grapnel_status rooted_open_elf(struct elf_file *file, const char *root, const char *path,
                                    struct grapnel_error *error);
