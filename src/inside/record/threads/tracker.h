/* The thread tracker: hooks every way to create, join, detach and rename a thread. */
#pragma once

#include <grapnel/error.h>

/* Call once, after recorder_start. If threads came before it, it says so in the row; they may still be joined. */
enum grapnel_status tracker_start(struct grapnel_error *error);
