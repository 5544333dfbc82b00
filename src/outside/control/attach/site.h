/* What attaching needs to know of a process: its libc, whose functions an errand calls, and where an errand's code and
 * results can go. Only reads. */
#pragma once

#include "outside/target/process/process.h"

struct extent {
    uint64_t start, end;
};

static inline bool extent_holds(struct extent extent, uint64_t address)
{
    return address - extent.start < extent.end - extent.start;
}

#define SITE_FUNCTIONS(X)                                                                                              \
    X(__cxa_finalize)                                                                                                  \
    X(__errno_location)                                                                                                \
    X(__register_atfork)                                                                                               \
    X(_dl_find_object)                                                                                                 \
    X(dlerror)                                                                                                         \
    X(dlopen)                                                                                                          \
    X(mmap)                                                                                                            \
    X(pthread_attr_init)                                                                                               \
    X(pthread_attr_setdetachstate) X(pthread_attr_setstacksize) X(pthread_create) X(sleep) X(snprintf) X(syscall)

/* Where an errand leaves word. */
struct mailbox {
    uint64_t result, receipt;
    uint64_t handle; /* of the thread that it made */
    uint64_t gate;   /* the word of errand_gate */
};

struct attach_site {
    struct extent libc, loader;
    struct extent iterator;     /* dl_iterate_phdr, which holds a lock of the loader's */
    struct extent loader_state; /* _rtld_global, which has those locks; or empty */
    struct extent go_program;   /* empty unless the program is in Go */
    struct extent allocator;    /* the module that has taken over malloc; or empty */
    struct extent code;         /* for errand_code: the unused end of a module's last page of code */
    uint64_t mailbox;           /* likewise, of data */
    uint32_t tid_offset;        /* from a thread's handle; or 0 */
    uint64_t dlerror_offset;    /* see struct errand */
    struct {
#define DECLARE_ADDRESS(name) uint64_t name;
        SITE_FUNCTIONS(DECLARE_ADDRESS) /* NOLINT(bugprone-reserved-identifier) */
    } functions;
};

/* Refuses a process that the agent cannot be loaded into. */
enum grapnel_status attach_site_survey(struct process_target *process, struct attach_site *site,
                                       struct grapnel_error *error);

/* Of errand_code, as it is to be in that process. */
uint8_t attach_site_code_byte(const struct attach_site *site, size_t index);

bool attach_site_image(struct target *target, const struct target_module *module, struct image *image);
