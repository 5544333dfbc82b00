/* One interface to a process, a core, a gdb stub, a kernel or a plain file: its memory, threads and modules.
 * A kind of target puts `struct target` first in a struct of its own, and gives a table of operations. */
#pragma once

#include "core/unwind/step.h"
#include "outside/symbols/module_set.h"

struct capture;

/* Optional: runs on the tracing thread while a thread of a process is stopped, and may change its registers. It must
 * then take the capture's call away. */
struct stop_hook {
    void (*run)(struct capture *capture, struct cursor stack, void *context);
    void *context;
};

/* Exactly one of the first four is set. The strings are borrowed until the target is closed. */
struct target_options {
    int pid;
    const char *core, *remote, *file;
    const char *executable, *vmlinux, *sysroot;
    bool lists_tasks, keeps_stopped;
    unsigned lookup_flags; /* such as GRAPNEL_SYMBOLS_ONLY */
    bool skips_libc_lines; /* in its debug package, which takes longer to unpack than all the rest takes */
    bool defers_threads;   /* a process's threads have only their tids until they are walked, which is faster */
    int interrupt_fd;      /* once it is readable, waits end early and `run` returns; or -1 */
    struct stop_hook stop_hook;
};

struct stack_entry {
    uint64_t pc;
    bool interrupted; /* it is no return address */
};

/* From the innermost frame. Threads whose stacks are equal share one. */
struct raw_stack {
    const char *stopped_because; /* NULL if it is complete */
    size_t count;
    struct stack_entry entries[];
};

struct named_register {
    const char *name;
    uint64_t value;
};

/* What is unknown is NULL or 0. Strings are static, or in the target's `moment`. */
struct target_thread {
    int tid;
    const char *kind; /* "CPU" or "task"; NULL for "thread" */
    const char *name;
    const char *state;       /* such as "sleeping" */
    const char *system_call; /* that it waits in */
    int signal;              /* that it is dying of */
    const char *fault;       /* more about that, such as "nothing is mapped at 0x0" */

    struct registers registers;                   /* a walk needs the pc and the stack pointer */
    bool pc_is_return_address;                    /* as for a task that is switched out */
    const struct named_register *other_registers; /* for display; one with no name ends them */
    const char *unreadable_because;               /* why it has no registers, or why its walk may end early */

    const struct raw_stack *stack; /* NULL until it is walked */
    uint64_t own;                  /* for the kind of target */
};

static inline const char *target_thread_kind(const struct target_thread *thread)
{
    return thread->kind ? thread->kind : "thread";
}

struct target_module {
    uint64_t start, end;
    uint64_t bias;         /* added to the file's addresses */
    const char *path;      /* as the target knows it */
    struct module *module; /* see target_module_file; a kind of target may also set it from the start */
    void *own;             /* for the kind of target */
};

struct target;

/* Only `read` and `close` are required. */
struct target_operations {
    /* How many bytes it could read, from the first. */
    size_t (*read)(struct target *target, uint64_t address, void *into, size_t size);
    /* Leaves a live target as it was found, or stopped for `keeps_stopped`. Frees all but `target` and its members. */
    void (*close)(struct target *target);

    /* For a live target. `hold` stops it if it must, calls target_forget, and lists threads and modules afresh. `run`
     * lets it go until `interrupt_fd` is readable, which it does not drain, or until it stops by itself. */
    enum grapnel_status (*hold)(struct target *target, struct grapnel_error *error);
    enum grapnel_status (*run)(struct target *target, struct grapnel_error *error);
    /* For one whose threads are listed without all their registers. */
    enum grapnel_status (*read_registers)(struct target *target, struct target_thread *thread,
                                          struct grapnel_error *error);
    /* For a kernel. Adds its tasks to the threads, as `lists_tasks` would have; pointers to the old ones die. */
    enum grapnel_status (*list_tasks)(struct target *target, struct grapnel_error *error);
    /* Moves a symbol's address to the thread's own copy, if it is of a variable that each CPU has. */
    enum grapnel_status (*find_copy)(struct target *target, const struct target_thread *thread, uint64_t *address,
                                     struct grapnel_error *error);

    /* Instead of the step by a process's CFI, and as unwind_to_caller. It may set `*because` to say why a walk ends
     * early. */
    enum step_result (*step)(struct target *target, const struct target_thread *thread, struct unwind_frame *frame,
                             const char **because);
    /* Instead of target_walk_from on each thread's registers. */
    enum grapnel_status (*walk)(struct target *target, struct target_thread *threads, size_t count,
                                struct grapnel_error *error);

    /* Sets `module->module`, when that is first needed. */
    enum grapnel_status (*open_module)(struct target *target, struct target_module *module,
                                       struct grapnel_error *error);
    /* Instead of frame_name. The rest of the frame is filled in; `module` is NULL outside any. */
    enum grapnel_status (*name)(struct target *target, const struct target_module *module, struct frame *frame,
                                bool is_return_address, struct grapnel_error *error);
    /* Instead of grapnel_symbols_search on the module's file, and like it: addresses are without the bias. */
    enum grapnel_status (*search)(struct target *target, const struct target_module *module, const char *pattern,
                                  unsigned flags, grapnel_symbol_visitor *visit, void *context,
                                  struct grapnel_error *error);
};

struct target {
    const struct target_operations *operations;
    struct target_options options;
    const struct cpu *cpu;
    const char *name; /* the program's, or "Linux 6.1.0" */
    int pid;          /* 0 if it has none */
    bool is_kernel;
    bool is_let_go;
    bool is_partial; /* its input is wrong or damaged, and a warning says how */

    VECTOR(struct target_thread) threads; /* in the order in which they are shown */
    VECTOR(struct target_module) modules; /* by address */
    VECTOR(const char *) warnings;        /* what could not be seen */
    struct module_set files;
    struct arena arena;  /* lasts until it is closed */
    struct arena moment; /* lasts until target_forget */

    struct memory memory; /* `read`, through a cache. Views last until target_forget. */
    struct table pages, stacks;
    size_t frames_walked; /* by the current target_walk */
};

/* For users of a target. */

/* Tells which kind it is. A live target's threads and modules are listed as by target_hold. */
enum grapnel_status target_open(const struct target_options *options, struct target **target,
                                struct grapnel_error *error);
/* Leaves a live target as target_close would. Only its files and warnings may be used afterwards. */
void target_let_go(struct target *target);
/* Takes NULL too. */
void target_close(struct target *target);

/* Brings threads, modules and memory up to date; pointers to the old ones die. A stub's target stays stopped from here
 * on, and calling this again is then cheap. A process runs on: each thread is held only while it is read. */
enum grapnel_status target_hold(struct target *target, struct grapnel_error *error);
/* Lets it run until `interrupt_fd` is readable or it stops, then holds it. GRAPNEL_UNSUPPORTED if it is not live. */
enum grapnel_status target_run(struct target *target, struct grapnel_error *error);

static inline size_t target_read(struct target *target, uint64_t address, void *into, size_t size)
{
    return target->operations->read(target, address, into, size);
}

enum grapnel_status target_read_registers(struct target *target, struct target_thread *thread,
                                          struct grapnel_error *error);
/* Gives each thread its `stack`, which says so if it could not be read. One that has ended gets none. */
enum grapnel_status target_walk(struct target *target, struct target_thread *threads, size_t count,
                                struct grapnel_error *error);

/* NULL if there is none. */
struct target_module *target_module_at(const struct target *target, uint64_t address);
/* Sets `module->module`, which has the short name, the build id and the symbols. */
enum grapnel_status target_module_file(struct target *target, struct target_module *module,
                                       struct grapnel_error *error);
/* Fills all of `frame`, which lasts until the target is closed. */
enum grapnel_status target_name(struct target *target, uint64_t address, bool is_return_address, struct frame *frame,
                                struct grapnel_error *error);
/* As grapnel_symbols_search, in one module. The addresses that `visit` gets are the target's. */
enum grapnel_status target_search(struct target *target, struct target_module *module, const char *pattern,
                                  unsigned flags, grapnel_symbol_visitor *visit, void *context,
                                  struct grapnel_error *error);

/* For kinds of target. */

/* `size` zeroed bytes that begin with a target, or NULL. From here on, target_close releases it. */
void *target_create(size_t size, const struct target_operations *operations, const struct target_options *options);
/* Drops threads, stacks and cached memory, but not modules. */
void target_forget(struct target *target);
void target_sort_modules(struct target *target);
/* Moves a thread to the front, and keeps the order of the others. */
void target_put_first(struct target *target, size_t index);
/* Says it once, however often it is called. A second line gives the next step. */
__attribute__((format(printf, 2, 3))) void target_warn(struct target *target, const char *format, ...);

/* Sets `thread->stack`. `stack` reads the stack, unless the kind has a `step`; `*end`, unless NULL, gets the last
 * result. */
enum grapnel_status target_walk_from(struct target *target, struct target_thread *thread, struct memory *stack,
                                     enum step_result *end, struct grapnel_error *error);
/* The one copy of such a stack, or NULL when out of memory. */
const struct raw_stack *target_keep_stack(struct target *target, const struct stack_entry *entries, size_t count,
                                          const char *stopped_because);
