/* Notices a process that makes threads without pthread_create. /proc shows them only while it lives, so the report at
 * its end must say that it cannot be complete. */
#pragma once

#include <grapnel/hook.h>

/* Leaves `group` NULL if libc's clone cannot be hooked, which is too small a loss to refuse the program for. */
void bare_clone_watch(struct grapnel_hook_group **group);
