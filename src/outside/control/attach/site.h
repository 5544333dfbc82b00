/* What attaching needs to know of a process: its libc, whose functions an errand calls, and where an errand's code and
 * results can go. Only reads. */
#pragma once

#include "core/arch/errand.h"
#include "outside/target/process/process.h"

#define START_UNDER_GRAPNEL "start it with `grapnel threads -- CMD`"

struct extent {
    uint64_t start, end;
};

static inline bool extent_holds(struct extent extent, uint64_t address)
{
    return address - extent.start < extent.end - extent.start;
}

// clang-format off
#define SITE_FUNCTIONS(X)                                                                                              \
    X(__errno_location) X(__register_atfork) X(_dl_find_object) X(dlerror) X(dlopen) X(mmap) X(pthread_attr_init)      \
    X(pthread_attr_setdetachstate) X(pthread_attr_setstacksize) X(pthread_create) X(pthread_mutex_trylock)             \
    X(pthread_mutex_unlock) X(snprintf) X(syscall)
// clang-format on

/* Where an errand leaves word. */
struct mailbox {
    uint64_t result, receipt;
    uint64_t handle; /* of the thread that it made */
    uint64_t busy;   /* unless its low half is 0, it found a lock taken or a fork under way, and turned back */
    /* The rest lasts as long as the process. */
    struct errand_gate gate;
    uint64_t gate_in_use; /* its address, once forks pass it */
};

#define MAILBOX(site, field) ((site)->mailbox + offsetof(struct mailbox, field))

/* Recursive mutexes, in the order in which they lie. */
enum loader_lock {
    LOCK_OF_LOADING,
    LOCK_OF_LIST, /* dl_iterate_phdr's */
    LOCK_OF_TLS,  /* which pthread_create takes too */
    LOADER_LOCKS,
};

struct attach_site {
    struct extent libc, loader;
    struct extent iterator; /* dl_iterate_phdr, which holds a lock of the loader's */
    struct extent fork;
    struct extent heap; /* libc's malloc and its kin */
    uint64_t loader_locks[LOADER_LOCKS];
    struct extent go_program;  /* empty unless the program is in Go */
    struct extent allocator;   /* the module that has taken over malloc; or empty */
    bool allocator_wraps_fork; /* and so may hold its locks before any handler has run */
    bool allocator_unwinds;    /* and so may want LOCK_OF_LIST while it holds its own */
    bool has_suspending_collector;
    struct extent code;      /* for errand_code: the unused end of a module's last page of code */
    uint64_t mailbox;        /* likewise, of data */
    uint32_t tid_offset;     /* from a thread's handle; or 0 */
    uint64_t dlerror_offset; /* see struct errand */
    struct {
#define DECLARE_ADDRESS(name) uint64_t name;
        SITE_FUNCTIONS(DECLARE_ADDRESS) /* NOLINT(bugprone-reserved-identifier) */
    } functions;
};

/* Refuses a process that the agent cannot be loaded into. */
enum grapnel_status attach_site_survey(struct process_target *process, struct attach_site *site,
                                       struct grapnel_error *error);

/* Where a label of errand_code is to be in that process. */
static inline uint64_t attach_site_label(const struct attach_site *site, const uint8_t *label)
{
    return site->code.start + (uint64_t)(label - errand_code);
}

/* Of errand_code, as it is to be in that process. */
uint8_t attach_site_code_byte(const struct attach_site *site, size_t index);

bool attach_site_image(struct target *target, const struct target_module *module, struct image *image);
