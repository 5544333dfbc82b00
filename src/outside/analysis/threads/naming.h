/* Names a process's sites, tells which belong to a runtime, and puts the worst first. */
#pragma once

#include "outside/analysis/threads/result.h"

/* Unless `every_site`, only those that hold threads, churn or failed: a clean run then reads no debug file at all. */
enum grapnel_status process_name_sites(struct process *process, struct module_set *modules, bool every_site,
                                       struct grapnel_error *error);
/* The worst first. */
void process_sort_sites(struct process *process);
