/* What anyone may read of a live process's threads. */
#pragma once

#include "outside/target/proc.h"

struct task_stats {
    int tid;      /* as the process knows it */
    int proc_tid; /* in /proc */
    char name[16];
    uint64_t cpu_ms;
    bool is_kernel_worker; /* such as io_uring's */
};

struct task_stats_list {
    VECTOR(struct task_stats) tasks; /* sorted by tid; without the main thread, and those that are ending */
};

/* False when out of memory. Free the list either way. */
bool task_stats_read(const struct proc_process *process, struct task_stats_list *list);
const struct task_stats *task_stats_find(const struct task_stats_list *list, int tid);
void task_stats_free(struct task_stats_list *list);

/* Whether it was made by a bare clone, and not by libc. False also if that cannot be told. */
bool task_is_bare(const struct proc_process *process, const struct task_stats *task);
