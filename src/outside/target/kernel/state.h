/* What is known of a kernel while its machine stands still, and the parts that work it out. */
#pragma once

#include "outside/target/kernel/address_space.h"
#include "outside/target/kernel/layouts.h"
#include "outside/target/kernel/orc.h"
#include "outside/target/kernel/symbol_list.h"

struct kernel {
    struct target target;
    struct machine *machine;
    struct module *vmlinux; /* what --vmlinux names, or NULL */
    struct address_space space;

    /* From image.c. */
    struct symbol_list kallsyms; /* empty if the given vmlinux is this kernel's */
    struct module *file;         /* a vmlinux that is this kernel's, or NULL */
    uint64_t slide;
    enum orc_format orc_format;
    struct orc_table orc;
    uint64_t retpolines;

    bool has_tried_layouts;
    struct layouts layouts;
    struct grapnel_error no_layouts; /* why there are none */
};

/* Warns that something that was asked for is not given, or that an input is wrong. */
#define KERNEL_FALL_SHORT(kernel, ...) ((kernel)->target.is_partial = true, target_warn(&(kernel)->target, __VA_ARGS__))

/* image.c: opens --vmlinux. */
enum grapnel_status kernel_open_vmlinux(struct kernel *kernel, struct grapnel_error *error);
/* Finds the kernel in memory, sets the root of `space`, and makes it the target's first module. */
enum grapnel_status kernel_find_image(struct kernel *kernel, struct grapnel_error *error);
/* Where a symbol of the image is. 0 if it has none of that name. */
uint64_t kernel_address_of(struct kernel *kernel, const char *name);
/* Makes the symbols of `list` the module's file. */
enum grapnel_status kernel_name_from_list(struct kernel *kernel, const struct symbol_list *list,
                                          struct target_module *module, struct grapnel_error *error);

/* structures.c: reads the layouts when they are first needed, and fails unless all the members from `first` to `last`
 * are there. */
enum grapnel_status kernel_require_members(struct kernel *kernel, enum member first, enum member last,
                                           struct grapnel_error *error);
uint64_t kernel_member_address(const struct kernel *kernel, uint64_t structure, enum member member);
/* A pointer or a number. 0 if it cannot be read. */
uint64_t kernel_member(struct kernel *kernel, uint64_t structure, enum member member);
/* An array of characters, copied to `arena`. NULL if it cannot be read. */
const char *kernel_member_text(struct kernel *kernel, uint64_t structure, enum member member, struct arena *arena);

/* A walk along a struct list_head. Start with `what`, `link`, and both `head` and `at` at the list's head. */
struct kernel_list {
    const char *what; /* for the warning if it is broken */
    enum member link;
    uint64_t head, at;
};

/* The next structure, or 0 at the end. `seen` keeps damaged lists from going round, also through each other. */
uint64_t kernel_list_next(struct kernel *kernel, struct kernel_list *list, struct table *seen);

/* modules.c: loadable modules. What it cannot read is a warning. */
enum grapnel_status kernel_list_modules(struct kernel *kernel, struct grapnel_error *error);
enum grapnel_status kernel_open_module(struct target *target, struct target_module *module,
                                       struct grapnel_error *error);
/* Empty for code that has none. */
struct orc_table kernel_orc_at(struct kernel *kernel, uint64_t address);

/* unwind.c: as unwind_to_caller. */
enum step_result kernel_step(struct kernel *kernel, struct unwind_frame *frame);

/* tasks.c: CPUs, and tasks if they are asked for. */
enum grapnel_status kernel_list_threads(struct kernel *kernel, struct grapnel_error *error);
/* The operations `list_tasks` and `find_copy`. */
enum grapnel_status kernel_list_tasks(struct target *target, struct grapnel_error *error);
enum grapnel_status kernel_find_copy(struct target *target, const struct target_thread *thread, uint64_t *address,
                                     struct grapnel_error *error);
