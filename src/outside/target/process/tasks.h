/* What /proc says of a process's threads, which it says without disturbing them. */
#pragma once

#include "outside/support/vector.h"

#include <stdint.h>

enum {
    TASK_NAME_SIZE = 64
};

/* One look at a thread. */
struct task_view {
    char name[TASK_NAME_SIZE];
    char state; /* as ps shows it */
    int tracer;
    uint64_t switches; /* how often it has left a CPU */
    uint64_t sleeps;   /* how often of its own accord */
    bool is_off_cpu;   /* only then is the rest known */
    int64_t system_call;
    uint64_t arguments[6], sp, pc;
};

struct tid_list {
    VECTOR(int) tids;
};

/* `tasks` is the folder /proc/PID/task. False when out of memory. Free the list either way. */
bool tasks_list(int tasks, struct tid_list *list);
void tid_list_free(struct tid_list *list);

/* Opening them costs as much as reading them. */
struct task_files {
    int system_call, status;
};

struct task_files task_files_open(int tasks, int tid);
void task_files_close(struct task_files *files);

/* False if the thread has gone, or is only a zombie. */
bool task_look(const struct task_files *files, struct task_view *view);
/* Only `is_off_cpu` and what follows it. */
struct task_view task_look_at_call(int tid);
/* Whether the thread cannot have run between two looks. */
bool task_stood_still(const struct task_view *before, const struct task_view *after);

/* Nanoseconds on a CPU, up to its last tick there. 0 if the kernel does not say. */
uint64_t task_run_time(int tasks, int tid);

/* Such as "sleeping". */
const char *task_state_text(char state);
