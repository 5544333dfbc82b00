/* Makes mlockall lock the program's memory and not the agent's, which is gigabytes that are mostly never used. */
#pragma once

#include <grapnel/error.h>

enum grapnel_status memory_locks_start(struct grapnel_error *error);
