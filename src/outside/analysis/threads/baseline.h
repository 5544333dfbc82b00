/* An earlier JSON report, as the most threads that the sites of each id held in any one process. Starts zeroed. */
#pragma once

#include "outside/analysis/threads/result.h"

#include <stdio.h>

struct baseline {
    struct table held; /* by site id, and by the finer keys that tell the sites of one id apart */
};

/* `path` is for messages. Free the baseline also after a failure. */
enum grapnel_status baseline_read(struct baseline *baseline, FILE *stream, const char *path,
                                  struct grapnel_error *error);
/* Sets `comparison` of each named site. False when out of memory. */
bool baseline_compare(const struct baseline *baseline, struct process *process);
void baseline_free(struct baseline *baseline);
