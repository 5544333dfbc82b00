/* The loader's own list of a process's modules, as debuggers read it. */
#pragma once

#include "outside/target/target.h"

/* The public part of a struct link_map, and where that is. */
struct link_entry {
    uint64_t bias, name, dynamic, next;
    uint64_t address;
    unsigned number;
};

/* Readies `link` for the first link_map_next, from a module's dynamic section. False unless the module is a program.
 * Its list is empty until the loader has run. */
bool link_map_start(struct target *target, uint64_t dynamic, struct link_entry *link);
/* False at the end, and where the list is unreadable or endless. */
bool link_map_next(struct target *target, struct link_entry *link);
