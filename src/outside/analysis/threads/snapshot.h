/* Turns one process's rows into a result, without names yet. */
#pragma once

#include "outside/analysis/threads/follower.h"

/* `live` is the process if it still runs this image, and otherwise NULL. Release `process` also after a failure. */
enum grapnel_status snapshot_process(struct follower *follower, const struct proc_process *live,
                                     struct module_set *modules, struct arena *arena, struct process *process,
                                     struct grapnel_error *error);
