/* Records how processes end, where the command is not their parent and so is not told. Their parents
 * say: a hook on _exit would need a system call to tell the child of vfork, which a sandbox may forbid. */
#pragma once

#include <grapnel/error.h>

enum grapnel_status exit_follow(struct grapnel_error *error);
