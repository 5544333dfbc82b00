/* Tells which limit keeps a live process from starting another thread, or will. The kernel only says EAGAIN. */
#pragma once

#include "outside/target/proc.h"

struct limit {
    const char *name;   /* NULL if no limit is near */
    const char *unit;   /* "bytes", "tasks" or "mappings" */
    const char *remedy; /* where to raise it */
    uint64_t used;      /* 0 where the limit is on each stack alone */
    uint64_t maximum;
};

struct limit limit_reached(const struct proc_process *process, uint64_t stack_size);

/* Each second. A thread that has finished keeps its stack, but is no task any more. */
struct growth {
    double threads, tasks, stack_bytes;
};

struct outlook {
    struct limit limit;
    double seconds;
};

/* The limit that such growth reaches first, and when. */
struct outlook limit_ahead(const struct proc_process *process, struct growth growth);
