/* Finds the Java or Python code behind a creation. A runtime is noticed when it first turns up in a creator's stack,
 * so other programs pay nothing at start-up. */
#pragma once

#include "core/image/own_module.h"
#include "inside/record/threads/managed_stack.h"

/* Hooks a JVM that is already running. Not signal-safe. */
void managed_start(void);
/* Takes the hooks off, and puts none in until the next managed_start. Not signal-safe. */
void managed_stop(void);

/* Call for each module of a new site. True if it is a runtime that was not known before. */
bool managed_examine(const struct own_module *module);

/* Call in pthread_create, with the start routine and then the creator's return addresses. If it finds a stack, it
 * lowers `*count` to the frames within it: those further out are the runtime's, and change as it compiles. */
void managed_origin_find(struct process_row *row, const uintptr_t *addresses, size_t *count,
                         struct managed_origin *origin);
