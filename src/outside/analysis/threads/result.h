/* What `grapnel threads` found, as plain data. Formats and gates read this and nothing else. */
#pragma once

#include "core/layout/process_row.h"
#include "core/layout/thread_rows.h"
#include "outside/symbols/module_set.h"
#include "outside/target/thread_limits.h"

/* Running or unjoined. */
struct leaked_thread {
    int tid;
    bool is_running, is_detached;
    uint64_t stack_size;
    const char *name;
};

/* Of Java or Python. */
struct managed_frame {
    const char *function, *file; /* `file` may be NULL */
    uint32_t line;               /* 0 if unknown */
};

struct thread_counts {
    uint64_t created, running, unjoined;
};

struct site {
    struct frame routine;
    struct frame *stack;
    size_t depth;
    bool is_truncated;
    struct managed_frame *managed_stack; /* innermost first */
    size_t managed_depth;
    struct thread_counts counts;
    uint64_t stack_bytes;
    VECTOR(struct leaked_thread) threads;

    /* These, and the frames' locations, are set once the site is named. */
    bool is_named;
    uint64_t id;
    const char *runtime; /* the one that its threads belong to, or NULL */
};

struct process_ending {
    enum process_end how;
    int value;        /* the exit code or the signal */
    const char *path; /* for END_EXEC */
};

struct creation_failure {
    int error; /* 0 if there was none */
    uint64_t stack_size;
    struct site *site; /* may be NULL */
    struct limit limit;
};

/* One program image. */
struct process {
    int pid;
    uint32_t serial;
    const char *executable;
    struct process_ending end;
    bool is_command, is_alive;
    bool has_agent;
    const char *unobserved_because; /* NULL if all of it was observed */
    struct thread_counts counts;
    uint64_t peak, failed_creates, dropped;
    struct creation_failure failures[FAILURE_CLASS_COUNT];
    VECTOR(struct site *) sites; /* worst first, once named */
};

struct thread_result {
    char *const *command;
    int pid;
    struct process_ending end;          /* of the command's pid, whatever it ran last */
    VECTOR(struct process *) processes; /* the command's first, then in the order that they started */
    const char *name;                   /* the pattern that its threads match, or NULL */
    /* Processes with nothing to report, where not every site was asked for. They are not among `processes`. */
    struct {
        uint64_t processes, created;
    } clean;
    struct proc_list alive;
    uint64_t lost; /* threads and processes that could not even be counted by process */
    struct module_set modules;
    struct arena arena;
};

static inline uint64_t leak_count(struct thread_counts counts)
{
    return counts.running + counts.unjoined;
}

/* Frees what the arena does not hold. */
void process_release(struct process *process);
void thread_result_free(struct thread_result *result);

/* Whether it saw every process and every thread. */
bool thread_result_is_complete(const struct thread_result *result);
