/* Reads the stacks, registers, modules and memory of a process, a core or a Linux kernel, as `grapnel bt` and `grapnel
 * shell` do. Link with `pkg-config --libs grapnel-inspect`. A handle is for one thread at a time. Nothing here is
 * signal-safe. */
#pragma once

#include <grapnel/symbols.h>

#ifdef __cplusplus
extern "C" {
#endif

struct grapnel_target;

#define GRAPNEL_TARGET_TASKS 1U         /* a kernel's tasks, as well as its CPUs */
#define GRAPNEL_TARGET_KEEP_STOPPED 2U  /* leave a live target stopped */
#define GRAPNEL_TARGET_NO_LINES 4U      /* read no DWARF, and so give neither lines nor inlined calls */
#define GRAPNEL_TARGET_NO_LIBC_LINES 8U /* the same, only for libc's debug package, which is slow to unpack */

/* Set one of `pid`, `core` and `remote`. Strings are copied. */
struct grapnel_target_options {
    size_t size; /* sizeof(struct grapnel_target_options) */
    int pid;
    unsigned flags;
    const char *core;       /* a process's or a kernel's */
    const char *remote;     /* gdbserver or QEMU's stub, as HOST:PORT or the path of a socket */
    const char *executable; /* these three may be NULL */
    const char *vmlinux;
    const char *sysroot;
};

/* A remote target is stopped until it is closed. A process runs on: a thread of it is stopped only if it cannot be read
 * otherwise, and only for a moment. That takes a short-lived thread of this program's, and sends it SIGCHLD. */
GRAPNEL_EXPORT enum grapnel_status grapnel_target_open(const struct grapnel_target_options *options,
                                                       struct grapnel_target **target, struct grapnel_error *error);
GRAPNEL_EXPORT void grapnel_target_close(struct grapnel_target *target);

/* What is unknown is NULL. The pointers in it are valid until the handle is closed. */
struct grapnel_target_frame {
    uint64_t address;
    const char *module; /* its path */
    const char *build_id;
    uint64_t module_offset;
    const struct grapnel_location *location; /* the innermost function there; never NULL */
};

/* What is unknown is NULL or 0. Valid only during the call that it is passed to. */
struct grapnel_target_thread {
    int tid;
    int signal;       /* that it is dying of */
    const char *kind; /* "thread"; in a kernel, "CPU" or "task" */
    const char *name, *state, *system_call;
    const struct grapnel_target_frame *frames; /* from the innermost; the same array for threads with the same stack */
    size_t frame_count;
    const char *stopped_because; /* NULL if the stack is complete */
};

/* Valid only during the call that it is passed to. */
struct grapnel_target_module {
    const char *path, *short_name;
    const char *build_id; /* in hex; NULL if it has none */
    uint64_t start, end, bias;
};

/* Each returns false to end the visit, and may read memory and name addresses. */
typedef bool grapnel_target_thread_visitor(const struct grapnel_target_thread *thread, void *context);
typedef bool grapnel_target_module_visitor(const struct grapnel_target_module *module, void *context);

/* Both look at a live target afresh. A thread that faulted comes first; modules are in order of address. */
GRAPNEL_EXPORT enum grapnel_status grapnel_target_stacks(struct grapnel_target *target,
                                                         grapnel_target_thread_visitor *visit, void *context,
                                                         struct grapnel_error *error);
GRAPNEL_EXPORT enum grapnel_status grapnel_target_modules(struct grapnel_target *target,
                                                          grapnel_target_module_visitor *visit, void *context,
                                                          struct grapnel_error *error);

/* By gdb's name for it, or "pc" or "sp". Where a kernel's CPU and a task have the same `tid`, it is the task's. */
GRAPNEL_EXPORT enum grapnel_status grapnel_target_register(struct grapnel_target *target, int tid, const char *name,
                                                           uint64_t *value, struct grapnel_error *error);
/* Fails unless all of it can be read. */
GRAPNEL_EXPORT enum grapnel_status grapnel_target_read(struct grapnel_target *target, uint64_t address, void *into,
                                                       size_t size, struct grapnel_error *error);

/* Names an address of code or data. `flags` is 0 or GRAPNEL_RETURN_ADDRESS. */
GRAPNEL_EXPORT enum grapnel_status grapnel_target_name(struct grapnel_target *target, uint64_t address, unsigned flags,
                                                       struct grapnel_target_frame *frame, struct grapnel_error *error);
/* Of "MODULE!NAME+0xOFFSET", in which only the name or only the module is needed. */
GRAPNEL_EXPORT enum grapnel_status grapnel_target_address(struct grapnel_target *target, const char *place,
                                                          uint64_t *address, struct grapnel_error *error);
/* As grapnel_symbols_search, in every module. Addresses are the target's. */
GRAPNEL_EXPORT enum grapnel_status grapnel_target_search(struct grapnel_target *target, const char *pattern,
                                                         unsigned flags, grapnel_symbol_visitor *visit, void *context,
                                                         struct grapnel_error *error);

/* Lets a live target run until `interrupt_fd` is readable, which the caller then drains, or until it stops or ends. */
GRAPNEL_EXPORT enum grapnel_status grapnel_target_run(struct grapnel_target *target, int interrupt_fd,
                                                      struct grapnel_error *error);

/* What could not be seen: a library that has changed, a truncated core. As grapnel_symbols_warning. */
GRAPNEL_EXPORT const char *grapnel_target_warning(const struct grapnel_target *target, size_t number);

#ifdef __cplusplus
}
#endif
