/* The agent's work for `grapnel trace`: tells the command of each module before its constructors run, and patches what
 * the command says. */
#pragma once

#include <grapnel/error.h>

/* `error` must not be NULL. */
enum grapnel_status calls_start(struct grapnel_error *error);
