/* Gets the agent into a process through a memory file of the process's own, so that it needs none of grapnel's files
 * and no way to reach the command. */
#pragma once

#include "outside/control/attach/borrower.h"

/* Gives the address of the agent's desk. An agent that an earlier command loaded is used again. */
enum grapnel_status agent_load(struct borrower *borrower, uint64_t *desk, struct grapnel_error *error);
