/* Hooks the native methods behind Thread.start and Thread.setName, where the JVM may be asked about Java code. */
#pragma once

#include "core/image/own_module.h"
#include "inside/record/threads/managed_stack.h"

bool java_is_in(const struct own_module *module);

/* Does nothing if the hooks are in. If they cannot go in, threads are still tracked, and the report says what they
 * lack. These two take the hook engine's lock. */
void java_hook(const struct own_module *module, bool has_run_java);
void java_unhook(void);

/* Whether a creation with that routine is that of a Thread.start. Signal-safe. */
bool java_is_starting(uintptr_t routine);
/* As managed_origin_find. False unless java_is_starting. Signal-safe. */
bool java_origin(const uintptr_t *addresses, size_t *count, struct managed_origin *origin);
