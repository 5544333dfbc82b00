/* What `grapnel threads` found, as plain data. Formats and gates read this and nothing else. */
#pragma once

#include "core/base/pattern.h"
#include "core/layout/process_row.h"
#include "core/layout/thread_rows.h"
#include "outside/analysis/stacks/result.h"
#include "outside/analysis/threads/trend.h"
#include "outside/symbols/module_set.h"
#include "outside/target/thread_limits.h"

enum {
    THREADS_FORMAT_VERSION = 1
};

/* Running or unjoined. */
struct leaked_thread {
    int tid;
    bool is_running, is_detached;
    uint64_t stack_size;
    const char *name;
    bool is_in_unloaded_code;

    /* Known only while its process lives. */
    uint64_t cpu_ms;
    const struct thread_stack *now; /* NULL unless stacks were taken */
};

/* Of Java or Python. */
struct managed_frame {
    const char *function, *file; /* `file` may be NULL */
    uint32_t line;               /* 0 if unknown */
};

struct thread_counts {
    uint64_t created, running, unjoined;
};

/* Of all the sites with one id, against a baseline. */
struct site_comparison {
    bool is_made, is_new;
    uint64_t before, now;
    /* Of this site, as far as the baseline tells it from the others. */
    bool is_to_blame;
    uint64_t own_before, own_now;
};

struct site {
    bool is_found; /* in /proc: it has no creator, and its routine may have no address */
    struct frame routine;
    struct frame *stack;
    size_t depth;
    bool is_truncated;
    struct managed_frame *managed_stack; /* innermost first */
    size_t managed_depth;
    const char *pool; /* how the names of an executor's workers begin; or NULL */
    struct thread_counts counts;
    uint64_t stack_bytes;
    VECTOR(struct leaked_thread) threads;
    struct site_sample *samples;
    size_t sample_count;
    struct trend trend;

    /* These, and the frames' locations, are set once the site is named. */
    bool is_named;
    uint64_t id;
    const char *runtime; /* the one that its threads belong to, or NULL */
    uint64_t suppressed; /* threads that are no longer in the counts */
    struct site_comparison comparison;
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
    uint64_t suppressed;
    bool is_suppressed;  /* that it was not observed is accepted */
    bool is_only_listed; /* it has no recording: all of its sites were found */
    bool is_shared;      /* among results, none of which frees it */

    /* While it is alive. */
    struct proc_process live;
    struct outlook outlook;
    struct target *target; /* NULL unless stacks were wanted */
    struct stack_result stacks;
    const char *no_stacks_because;
};

struct thread_result {
    char *const *command;
    int pid;
    bool is_interim;  /* another report will follow */
    bool is_snapshot; /* of a process that another grapnel runs, or none */
    bool is_attached;
    uint64_t started, taken;            /* the recording and this, by system_milliseconds */
    struct process_ending end;          /* of the command's pid, whatever it ran last */
    VECTOR(struct process *) processes; /* the command's first, then in the order that they started */
    const char *name;                   /* the pattern that its threads match, or NULL */
    /* Processes with nothing to report, where not every site was asked for. They are not among `processes`. */
    struct {
        uint64_t processes, created;
    } clean;
    struct proc_list alive;
    uint64_t lost; /* threads and processes that could not even be counted by process */
    const struct module_set *modules;
    const struct suppressions *suppressions; /* or NULL */
    struct arena arena;
};

static inline uint64_t leak_count(struct thread_counts counts)
{
    return counts.running + counts.unjoined;
}

uint64_t site_cpu_ms(const struct site *site);

/* Linux cuts a name short, and the user may have given it whole. */
bool thread_name_matches(const struct pattern *pattern, const char *name);

/* Frees what the arena does not hold. */
void process_release(struct process *process);
void thread_result_free(struct thread_result *result);

/* Whether it saw every process and every thread, or only every thread that runs. */
bool thread_result_is_complete(const struct thread_result *result);
bool thread_result_has_all_running(const struct thread_result *result);
