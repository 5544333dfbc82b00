/* How many threads each site of one process held over time. The older the samples, the fewer are kept, so memory does
 * not follow the run's length. Starts zeroed. */
#pragma once

#include "outside/analysis/threads/result.h"

#include <stdio.h>

struct history {
    struct table sites; /* by what a site is made of */
};

/* These give false when out of memory. Times are those of system_milliseconds. */

/* A site that is new had no threads at `time_before`. */
bool history_add(struct history *history, const struct process *process, uint64_t time_before, uint64_t time);
/* Gives each site its samples, with its present counts as the last, and its trend. */
bool history_apply(const struct history *history, struct process *process, uint64_t time, struct arena *arena);

/* For another process of the same build. `histories` has CHUNK_COUNT entries. */
void histories_write(const struct history *histories, FILE *stream);
bool histories_read(struct history *histories, FILE *stream);

void history_free(struct history *history);

/* Tells a site from the others of its process. It needs no names, and is the same in another process or grapnel. */
uint64_t site_key(const struct site *site);
