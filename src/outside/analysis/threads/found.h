/* The threads of a live process that no hook saw being created. */
#pragma once

#include "outside/analysis/threads/result.h"
#include "outside/target/task_stats.h"

/* Adds the task to a site that has no creator: that of its start routine if `now` shows one, or else of its name.
 * `sites` holds those so far. False when out of memory. */
bool found_thread_add(struct process *process, struct table *sites, const struct task_stats *task,
                      const struct thread_stack *now, struct arena *arena);
