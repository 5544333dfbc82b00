/* Records how processes end, where the command is not their parent and so is not told. */
#pragma once

#include <grapnel/error.h>

enum grapnel_status exit_follow(struct grapnel_error *error);
