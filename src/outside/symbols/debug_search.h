/* Finds a module's separate debug files, where gdb would. One of another build is never used. */
#pragma once

#include "outside/symbols/elf_file.h"
#include "outside/symbols/warnings.h"

enum debug_origin {
    DEBUG_NOT_FOUND,
    DEBUG_BESIDE_MODULE,
    DEBUG_FROM_PACKAGE, /* under a debug directory, or from debuginfod */
};

/* No string is NULL, but any may be empty. */
struct debug_search {
    const char *root;      /* goes before the paths that the target knows: a sysroot, or /proc/PID/root */
    const char *directory; /* searched before /usr/lib/debug */
    struct warnings *warnings;
};

/* The name of the module's debug file, or NULL. */
const char *debug_link_of(const struct elf_file *module, GElf_Word *checksum);

/* `module` may be closed, if the file has gone and only its build id is known. `path` is as the target knows it. */
enum debug_origin debug_search_module(const struct debug_search *search, const struct elf_file *module,
                                      const char *path, const struct build_id *build_id, struct elf_file *debug);
/* The same, in this machine's usual places. */
enum debug_origin debug_file_find(const struct elf_file *module, const char *path, const struct build_id *build_id,
                                  struct elf_file *debug);

/* The file that dwz made of what `debug` shares with others. `build_id` is empty if the link to it has none. */
bool debug_search_supplement(const struct debug_search *search, const struct elf_file *debug, const char *link,
                             const struct build_id *build_id, struct elf_file *supplement);
