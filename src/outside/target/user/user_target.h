/* What a process, its core and a process behind a stub have in common: modules that the loader mapped from files. */
#pragma once

#include "outside/target/file_image.h"
#include "outside/target/target.h"
#include "outside/target/user/mappings.h"
#include "outside/target/user/rules.h"

#include <limits.h>

/* From the auxiliary vector. What it lacks is 0. */
struct auxiliary {
    uint64_t entry, segments, vdso, file_name, loader;
};

struct user_target {
    struct target target;
    struct auxiliary auxiliary;
    int proc_pid;          /* of a thread whose folder in /proc has the process's files; or 0 */
    int64_t dumped_at;     /* a core's time; or 0 */
    bool lacks_only_files; /* that is all that makes it partial */
    struct table loaded;   /* by address, path and build id, so that they outlast a new listing */
    /* Opens a file that only the other side has. May be NULL. */
    bool (*fetch)(struct user_target *user, const char *path, struct elf_file *file);
};

/* A target_module's `own`. */
struct loaded_module {
    struct build_id build_id; /* as in memory */
    uint64_t first_mapping_end, entry;
    bool is_program, is_deleted, has_header_in_memory;
    bool is_opened;
    struct module *module;
    struct file_image file;   /* with no segments if it is lost */
    const char *lost_because; /* then: why a stack may lack frames */
    struct section_rules rules;
};

void user_read_auxiliary(struct user_target *user, struct cursor vector);
void user_read_path(struct user_target *user, uint64_t address, char path[PATH_MAX]);

/* Each replaces the target's modules. The second is for a target that has no list of mappings: it reads the loader's
 * own list. */
enum grapnel_status user_modules_from_mappings(struct user_target *user, const struct mapping_list *list,
                                               struct grapnel_error *error);
enum grapnel_status user_modules_from_loader(struct user_target *user, struct grapnel_error *error);

/* For those two. Where a module lies and which build it is, from its header at `start`, or else from its file. */
struct module_shape {
    uint64_t start, end, bias;
    uint64_t entry, dynamic, last_segment; /* with the bias; 0 if it has no such thing, or only one segment */
    struct loaded_module loaded;
};
bool user_shape_in_memory(struct user_target *user, uint64_t start, struct module_shape *shape);
/* With `start` 0, where the file asks to be. */
bool user_shape_in_file(struct user_target *user, const char *path, bool is_program, uint64_t start,
                        struct module_shape *shape);
bool user_add_module(struct user_target *user, const char *path, const struct module_shape *shape);
/* Adds the vDSO, sorts, and checks --exe. */
enum grapnel_status user_finish_modules(struct user_target *user, struct grapnel_error *error);

/* The `open_module` of each such target, and its part of `close`. */
enum grapnel_status user_open_module(struct target *target, struct target_module *module, struct grapnel_error *error);
void user_close(struct user_target *user);

#define VDSO_PATH "[vdso]"
