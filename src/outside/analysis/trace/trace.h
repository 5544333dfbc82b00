/* A trace file, open for reading. All but its calls is in memory; those are read a block at a time, by a walk. */
#pragma once

#include "outside/analysis/trace/format.h"
#include "outside/support/arena.h"
#include "outside/support/table.h"
#include "outside/support/vector.h"

#include <grapnel/error.h>

struct traced_module {
    const char *path, *short_name, *build_id;
};

struct traced_function {
    const char *name;  /* without parameters */
    const char *label; /* with them, where several have that name */
    const char *symbol;
    const struct traced_module *module;
    uint64_t offset;
    bool is_library_call;
    bool has_namesake; /* another in its module has the same label */
};

struct skipped_function {
    const char *name, *reason;
    const struct traced_module *module;
};

struct unobserved_program {
    const char *path, *reason;
};

struct calls_block {
    uint64_t offset; /* of its body */
    uint32_t size, sum;
    uint64_t sequence, dropped, until;
    bool is_damaged; /* as a walk has found */
};

/* One thread, for as long as it ran one program. */
struct traced_thread {
    uint64_t number;
    int pid, tid;
    const char *name;
    const struct traced_module *executable;
    uint64_t executable_number;
    VECTOR(struct calls_block) blocks;
};

struct trace {
    int fd;
    const char *path;
    VECTOR(const char *) command;
    uint64_t started; /* in seconds since 1970 */
    uint64_t max_depth, min_ns;
    VECTOR(struct traced_function) functions;
    VECTOR(struct skipped_function) skipped;
    VECTOR(struct unobserved_program) unobserved;
    VECTOR(struct traced_thread *) threads;
    double ns_per_tick;
    uint64_t duration_ns;

    uint64_t dropped, overwritten, lost;
    bool has_end, has_reached_cap, is_snapshot;
    uint32_t version;
    uint64_t damaged_blocks; /* a walk may find more */

    struct table modules, threads_by_number;
    struct arena arena;
};

/* Takes `fd`, which may be -1 with errno set. Borrows `path`. Close the trace also after a failure. */
enum grapnel_status trace_open(struct trace *trace, int fd, const char *path, struct grapnel_error *error);
void trace_close(struct trace *trace);
/* By as much of its beginning as the file has so far. */
bool trace_may_be_one(int fd);

/* Whether it holds all that was recorded. */
bool trace_is_whole(const struct trace *trace);

/* False if the file has shrunk, or there is no memory. */
bool trace_read(const struct trace *trace, uint64_t offset, size_t size, struct bytes *into);

static inline uint64_t trace_ns(const struct trace *trace, uint64_t ticks)
{
    double ns = (double)ticks * trace->ns_per_tick + 0.5;
    return ns < 0x1p62 ? (uint64_t)ns : UINT64_C(1) << 62;
}
