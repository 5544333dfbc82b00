/* The thread tracker: hooks every way to create, join, detach and rename a thread. */
#pragma once

#include <grapnel/error.h>

/* Call once, after recorder_start. Threads that exist already are counted as dropped, and may still be joined. */
enum grapnel_status tracker_start(struct grapnel_error *error);
