/* Lists live processes, from /proc. */
#pragma once

#include "outside/support/vector.h"
#include "outside/target/proc_fields.h"

#include <stdint.h>

/* One process has a pid in each namespace that it is in, and /proc need not be our own namespace's. */
struct proc_process {
    int proc_pid;  /* for paths in /proc */
    int pid;       /* for system calls; 0 if it is outside our namespace */
    int inner_pid; /* what it calls itself */
    int parent;    /* a proc_pid */
    unsigned uid, threads;
    bool is_alive;
    char name[16];
};

struct proc_list {
    VECTOR(struct proc_process) processes; /* sorted by proc_pid */
};

/* Our own pid in /proc; 0 if there is no /proc. */
int proc_own_pid(void);

/* A number in the `status` of a process or a thread, such as "Tgid:"; 0 if that has gone. */
int proc_status_number(int proc_pid, const char *label);

/* False if there is no such process. */
bool proc_process_read(int proc_pid, struct proc_process *process);

/* False if there is no /proc or no memory. Free the list either way. */
bool proc_list_read(struct proc_list *list);
/* Keeps only our live descendants, less the `strangers` among our children (by pid) and theirs. */
void proc_list_keep_descendants(struct proc_list *list, const int *strangers, size_t stranger_count);
/* Keeps only that process and its descendants, of those that are alive. */
void proc_list_keep_tree(struct proc_list *list, int proc_pid);
/* The live process that calls itself `inner_pid`, or NULL. */
const struct proc_process *proc_list_find(const struct proc_list *list, int inner_pid);
void proc_list_free(struct proc_list *list);
