/* Keeps up with a recording while the program runs, and takes its processes into results. */
#pragma once

#include "outside/analysis/threads/follower.h"
#include "outside/analysis/threads/history.h"

/* Start with the first three fields set. */
struct collector {
    struct recording *recording; /* NULL if there is none, and a process can only be listed */
    const struct pattern *name;  /* NULL to keep every thread */
    bool keeps_clean_processes;

    struct module_set modules;
    struct thread_result ended; /* the processes whose chunks have been freed, or that have none */
    struct follower *followers[CHUNK_COUNT];
    struct history histories[CHUNK_COUNT];
    uint64_t sampled_at;
    uint32_t used_after_sweep;
};

/* NULL when out of memory. */
struct follower *collector_follower(struct collector *collector, uint32_t chunk);

/* Reads what is new. Once the recording begins to fill, also takes out the processes that have ended. */
enum grapnel_status collector_catch_up(struct collector *collector, struct grapnel_error *error);
/* Adds the present counts to the histories. */
enum grapnel_status collector_sample(struct collector *collector, uint64_t now, struct grapnel_error *error);

/* Gives `result` its processes, without names; they last until the collector is next used. It leaves out execs that
 * began after the row with `last_serial`, or with 0 all that are under way. A snapshot gets only those in `alive`. */
enum grapnel_status collector_take_all(struct collector *collector, const struct proc_list *alive, uint32_t last_serial,
                                       struct thread_result *result, struct grapnel_error *error);

/* For a process whose descendants are not recorded: later results list those alive now as not observed. */
enum grapnel_status collector_note_descendants(struct collector *collector, int proc_pid, struct grapnel_error *error);

void collector_free(struct collector *collector);
