/* Finds the processes that were forked during an attachment, and so have its hooks. They are known by having the
 * recording mapped, since a daemon is nobody's descendant. */
#pragma once

#include "outside/target/proc.h"

bool process_is_heir(int pid, int recording_fd);

/* Looks only at the processes that are not among `seen`, which then becomes the list of all. Free `heirs`. */
void heirs_find(struct proc_list *seen, int recording_fd, struct proc_list *heirs);
