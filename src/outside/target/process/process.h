/* A live process as a target. */
#pragma once

#include "outside/target/process/tasks.h"
#include "outside/target/user/user_target.h"

/* A thread's `own` points at its last task_view, if it has one. */
struct process_target {
    struct user_target user;
    int tasks;  /* the folder /proc/PID/task */
    int memory; /* /proc/PID/mem, which outlives the thread that it was opened through */
    int inner_pid;
    char *maps;
    struct mapping_list mappings;
    bool is_our_tracee;
    bool was_stopped_by_us;
};

/* For a process that the calling thread traces, and whose threads it has all asked to stop. As process_target_open. */
enum grapnel_status process_target_open_traced(const struct target_options *options, struct target **target,
                                               struct grapnel_error *error);

/* Its operations of the same names. */
enum grapnel_status process_walk(struct target *target, struct target_thread *threads, size_t count,
                                 struct grapnel_error *error);
enum grapnel_status process_read_registers(struct target *target, struct target_thread *thread,
                                           struct grapnel_error *error);

/* Fills what a look says of a thread. False when out of memory. */
bool process_describe_thread(struct process_target *process, struct target_thread *thread,
                             const struct task_view *view);

enum grapnel_status process_refuse(int pid, enum grapnel_status status, const char *why, struct grapnel_error *error);
/* Says which setting or right keeps us from the process. `status` is its text in /proc. */
enum grapnel_status process_denied(int pid, const char *status, struct grapnel_error *error);
