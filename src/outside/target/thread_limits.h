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
/* The one that leaves room for the fewest more threads with such a stack, and how many. */
struct limit limit_ahead(const struct proc_process *process, uint64_t stack_size, uint64_t *room);
