/* Finds a module's separate debug file, where gdb would. One of another build is never used. */
#pragma once

#include "outside/symbols/elf_file.h"

enum debug_origin {
    DEBUG_NOT_FOUND,
    DEBUG_BESIDE_MODULE,
    DEBUG_FROM_PACKAGE, /* under /usr/lib/debug */
};

/* `module` may be closed, if the file has gone and only its build id is known. */
enum debug_origin debug_file_find(const struct elf_file *module, const char *path, const struct build_id *build_id,
                                  struct elf_file *debug);
