/* What only a live process can tell: the threads that its recording lacks, what its threads cost, where they are now,
 * and how far it is from a limit. */
#pragma once

#include "core/base/pattern.h"
#include "outside/analysis/threads/result.h"
#include "outside/target/task_stats.h"

struct vitals_options {
    const struct pattern *name; /* NULL to keep every thread */
    bool takes_stacks;
    const struct task_stats_list *earlier; /* the threads that were there before the recording began; or NULL */
    struct stop_hook stop_hook;
};

enum grapnel_status vitals_add(struct process *process, const struct vitals_options *options, struct arena *arena,
                               struct grapnel_error *error);
/* Once the sites have their trends. */
void vitals_add_outlook(struct process *process);
