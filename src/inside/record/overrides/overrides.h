/* The agent's work for `grapnel why` and `grapnel preload`: tells the command of each module before its constructors
 * run, and patches what the command says. */
#pragma once

#include <grapnel/error.h>

enum grapnel_status overrides_start(char *const *environment, struct grapnel_error *error);
