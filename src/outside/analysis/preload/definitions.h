/* Finds a module's own functions with the names of overrides, their other names, and its direct references to them. */
#pragma once

#include "outside/analysis/preload/binary.h"

/* False when out of memory. */
bool definitions_read(struct binary *binary, struct library *library, const struct linked_file *linked);
