/* Finds a thread's copy of a module's thread-local variables, from what glibc publishes for debuggers. */
#pragma once

#include "outside/target/target.h"

/* `thread` may be NULL. `name` is the variable's, for the error. */
enum grapnel_status thread_locals_find(struct target *target, struct target_thread *thread,
                                       const struct target_module *module, const char *name, uint64_t *block,
                                       struct grapnel_error *error);
