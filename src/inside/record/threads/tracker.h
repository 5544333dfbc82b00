/* The thread tracker: hooks every way to create, join, detach and rename a thread. One caller at a time. */
#pragma once

#include <grapnel/error.h>

/* Call after recorder_start, and again only after tracker_stop. Threads that came before are not recorded; they may
 * still be joined. */
enum grapnel_status tracker_start(struct grapnel_error *error);

/* Removes the hooks, if they are in. Threads that were tracked, and calls that are inside a hook, carry on safely.
 * Call recorder_stop first, or the recording will show the joins that were missed meanwhile as leaks. */
void tracker_stop(void);
