/* Tells which limit keeps a live process from starting another thread. The kernel only says EAGAIN. */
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
