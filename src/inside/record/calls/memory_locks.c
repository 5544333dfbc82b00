#include "inside/record/calls/memory_locks.h"

#include "core/base/macros.h"
#include "core/base/system.h"
#include "core/image/own_module.h"
#include "inside/record/calls/call_entry.h"
#include "inside/record/calls/maps_scan.h"
#include "inside/record/calls/said.h"
#include "inside/record/libc_hook.h"
#include "inside/record/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

struct locking {
    struct memory_span own[3];
    int flags;
    size_t size; /* of the program's memory */
};

typedef void visitor(struct locking *locking, struct memory_span part, bool is_own);

/* The kernel may have merged one of the agent's mappings with the program's next to it. */
static void visit_parts(struct locking *locking, struct memory_span mapping, visitor *visit)
{
    while (mapping.start < mapping.end && (intptr_t)mapping.start > 0) {
        struct memory_span part = mapping;
        bool is_own = false;
        for (const struct memory_span *own = locking->own; own < locking->own + LENGTH_OF(locking->own); own++) {
            is_own |= own->start <= part.start && part.start < own->end;
            if (part.start < own->end)
                part.end = LESSER(part.end, part.start < own->start ? own->start : own->end);
        }
        visit(locking, part, is_own);
        mapping.start = part.end;
    }
}

static bool visit_mappings(struct locking *locking, visitor *visit)
{
    long fd = SYSCALL(openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    char text[1024];
    struct maps_scan scan = {0};
    struct memory_span mapping;
    for (long size; (size = SYSCALL(read, fd, text, sizeof text)) > 0;)
        for (const char *at = text; at < text + size; at++)
            if (maps_scan_take(&scan, *at, &mapping))
                visit_parts(locking, mapping, visit);
    SYSCALL(close, fd);
    return true;
}

static void measure(struct locking *locking, struct memory_span part, bool is_own)
{
    locking->size += is_own ? 0 : part.end - part.start;
}

/* Like mlockall, it passes over what cannot be brought in. */
static void lock(struct locking *locking, struct memory_span part, bool is_own)
{
    if (is_own)
        SYSCALL(munlock, part.start, part.end - part.start);
    else
        SYSCALL(mlock2, part.start, part.end - part.start, locking->flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0);
}

static bool fits_the_limit(struct locking *locking)
{
    struct rlimit limit = {0};
    SYSCALL(prlimit64, 0, RLIMIT_MEMLOCK, 0, &limit);
    return visit_mappings(locking, measure) && locking->size <= limit.rlim_cur;
}

static struct memory_span pages_of(uintptr_t start, size_t size)
{
    uintptr_t page = getauxval(AT_PAGESZ);
    return (struct memory_span){ROUND_DOWN(start, page), ROUND_UP(start + size, page)};
}

DECLARE_NEXT(mlockall);
static int on_mlockall(int flags)
{
    struct own_module agent;
    if (!(flags & MCL_CURRENT) || !own_module_find((uintptr_t)return_pool, &agent))
        return next_mlockall(flags);
    size_t names_size = 0;
    uintptr_t names = said_memory(&names_size);
    struct locking locking = {{pages_of((uintptr_t)recorder.recording, recording_size_for(TASK_TRACE)),
                               pages_of(agent.start, agent.end - agent.start), pages_of(names, names_size)},
                              flags,
                              0};
    /* This brings nothing in. The kernel counts the agent's memory against the limit too. */
    long result = SYSCALL(mlockall, flags | MCL_ONFAULT);
    if (result < 0 && !(result == -ENOMEM && fits_the_limit(&locking)))
        return next_mlockall(flags); /* to fail again, and set errno */
    if (flags & MCL_FUTURE)
        SYSCALL(mlockall, flags & ~MCL_CURRENT);
    visit_mappings(&locking, lock);
    return 0;
}

enum grapnel_status memory_locks_start(struct grapnel_error *error)
{
    const struct grapnel_hook hook = LIBC_HOOK(mlockall);
    return grapnel_hook_install(&hook, 1, NULL, error);
}
