/* Follows a recording, keeps its history, and makes the reports: whoever started or found the process. */
#pragma once

#include "outside/analysis/threads/baseline.h"
#include "outside/analysis/threads/collector.h"
#include "outside/analysis/threads/suppressions.h"
#include "outside/analysis/threads/vitals.h"

#define THREADS_TOPIC "threads"

struct monitor_options {
    const char *name; /* a PATTERN that threads must match to count; NULL for all */
    bool name_every_site;
    bool takes_stacks;
    uint64_t interval_ms;              /* between reports while the program runs; 0 for none */
    struct suppressions *suppressions; /* or NULL */
    const struct baseline *baseline;   /* or NULL */

    /* Called when a process first fails to create a thread. */
    void (*on_failure)(const struct process *process, const struct creation_failure *failure);
    /* The result lasts until it returns. */
    void (*on_report)(void *context, const struct thread_result *result);
    void *context;
};

struct monitor {
    const struct monitor_options *options;
    struct pattern name;
    struct collector collector;
    struct task_stats_list earlier; /* see vitals_options */
    struct stop_hook stop_hook;     /* likewise */
    uint64_t started, next_sample, next_report;

    /* Lists the processes that may be in the recording. */
    void (*list_alive)(void *context, struct proc_list *list);
    void *context;
};

/* Then set the collector's recording, and `list_alive`. Close it also after a failure. */
enum grapnel_status monitor_open(const struct monitor_options *options, struct monitor **opened,
                                 struct grapnel_error *error);
void monitor_close(struct monitor **monitor);

/* Until it needs a turn, unless the doorbell rings first. */
int monitor_milliseconds_to_wait(const struct monitor *monitor);
/* Reads what is new. Given `heading`, as for monitor_report, it also takes a sample or reports, if that is due. */
enum grapnel_status monitor_turn(struct monitor *monitor, const struct thread_result *heading,
                                 struct grapnel_error *error);

/* `result` has its `command` and `pid`, and what else the caller knows of the run; this fills in the rest. Free it also
 * after a failure. Execs that began after the row with `last_serial` are left out. */
enum grapnel_status monitor_take(struct monitor *monitor, const struct proc_list *alive, uint32_t last_serial,
                                 struct thread_result *result, struct grapnel_error *error);
/* Names and judges what was taken, which can take long, and calls `on_report`. */
enum grapnel_status monitor_report(struct monitor *monitor, struct thread_result *result, struct grapnel_error *error);
