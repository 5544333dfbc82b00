/* The modules that a recording mentions, each read at most once however many processes loaded it. */
#pragma once

#include "outside/support/arena.h"
#include "outside/support/table.h"
#include "outside/support/vector.h"
#include "outside/symbols/symbols.h"

struct module {
    const char *path;
    const char *short_name;
    struct build_id build_id;
    bool is_lost; /* names were wanted, but the file has gone or is another build's */

    uint64_t file_stamp;  /* with no build id: what told its file from others of that path */
    int fd;               /* held from the first mention, in case the file is replaced */
    struct elf_file file; /* instead, for one that was added open */
    struct module_place place;
    unsigned lookup_flags;
    bool is_loaded;
    struct grapnel_symbols *symbols; /* NULL until then, and if it is lost */
};

/* A place in a program. */
struct frame {
    uint64_t address;
    struct module *module; /* NULL for code outside any module */
    uint64_t module_offset;
    const struct grapnel_location *location; /* NULL until it is named */
};

/* Starts zeroed. Set the first four, if at all, before adding a module. */
struct module_set {
    const char *sysroot, *debug_directory; /* borrowed */
    unsigned lookup_flags;                 /* such as GRAPNEL_SYMBOLS_ONLY */
    int root_pid;                          /* in place of each module's pid, which may be a container's own */

    VECTOR(struct module *) modules;
    struct table by_identity;
    struct table perf_maps; /* by pid */
    struct arena arena;
};

/* `pid` is a process that has the module loaded, whose root directory may not be ours. NULL when out of memory. */
struct module *module_set_add(struct module_set *set, const char *path, const struct build_id *build_id, int pid);
/* The same for a module that the caller has opened, as from /proc/PID/map_files or from memory. Takes `file`. `pid` is
 * 0 if no live process has it. */
struct module *module_set_adopt(struct module_set *set, const char *path, struct elf_file *file, int pid);
void module_set_free(struct module_set *set);

/* It changes when the file is written to, but not when that is renamed or deleted. 0 if it cannot be told. */
uint64_t file_stamp_of(int fd);
/* False if `file` is another build. */
bool module_is_in_file(const struct module *module, const struct elf_file *file);

/* Reads the module, if that has not been done. `module->symbols` stays NULL if it is lost. */
enum grapnel_status module_load(struct module *module, struct grapnel_error *error);

/* Sets the frame's location, also if nothing is known of it. */
enum grapnel_status frame_name(struct frame *frame, bool is_return_address, struct grapnel_error *error);
/* The same, but code outside any module is named from the perf map of process `pid`, as that is when first needed.
 * `inner_pid` is what the process calls itself; `pid` is 0 if it has ended. */
enum grapnel_status frame_name_in_process(struct frame *frame, bool is_return_address, struct module_set *set, int pid,
                                          int inner_pid, struct grapnel_error *error);

/* The function that holds a named frame's inlined calls. */
const struct grapnel_location *frame_outermost(const struct frame *frame);
