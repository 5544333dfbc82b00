/* The kinds of target that open.c chooses among. Each sets `*target` as soon as there is one, for the caller to close
 * also after a failure. */
#pragma once

#include "outside/target/target.h"

enum grapnel_status file_target_open(const struct target_options *options, struct target **target,
                                     struct grapnel_error *error);
