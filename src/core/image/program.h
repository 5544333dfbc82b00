/* Tells, before an exec, whether the loader will put a preloaded library into the program. Signal-safe. */
#pragma once

#include <stdbool.h>

enum {
    FIRST_LINE_SIZE = 256 /* the kernel's limit on a "#!" line */
};

/* The command and the agent share these numbers through the recording. */
enum program_kind {
    PROGRAM_UNKNOWN, /* unreadable, or neither ELF nor a script: try, and see */
    PROGRAM_DYNAMIC,
    PROGRAM_MISSING,
    PROGRAM_STATIC,
    PROGRAM_PRIVILEGED, /* setuid, setgid or with file capabilities */
    PROGRAM_FOREIGN_CPU,
    PROGRAM_FOREIGN_LIBC,
    PROGRAM_KIND_COUNT,
};

/* A script has the kind of its interpreter. `path` is relative to `directory`, as for openat. */
enum program_kind program_classify(int directory, const char *path);

/* The same. For a script, also gives the interpreter that it looked at last; otherwise "". */
enum program_kind program_classify_script(int directory, const char *path, char interpreter[FIRST_LINE_SIZE]);

/* Whether the path is that of glibc's dynamic loader, by its name. */
bool program_is_loader(const char *path);
