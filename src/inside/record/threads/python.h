/* Decides when CPython may be asked for its stack. It needs no hook: the interpreter holds the GIL as it calls
 * pthread_create, and so do most extensions. */
#pragma once

#include "core/image/own_module.h"
#include "inside/record/threads/managed_stack.h"

/* If the module is CPython, it is the one that is asked from now on. */
bool python_adopt(const struct own_module *module);

/* As managed_origin_find. */
void python_origin(struct process_row *row, const uintptr_t *addresses, size_t *count, struct managed_origin *origin);
