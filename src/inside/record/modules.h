/* Records the modules that addresses lie in, while they are still loaded. Signal-safe and lock-free. */
#pragma once

#include "core/image/own_module.h"
#include "core/layout/module_record.h"
#include "core/layout/process_row.h"
#include "inside/record/record_index.h"

/* False for the vDSO, the loader and the agent, which are no part of the program, and for one that is not loaded yet.
 */
bool module_of_program(const struct link_map *map, struct own_module *module);

/* Differs between modules that are loaded at one address in turn. */
uint64_t module_identity(const struct own_module *module);

void module_describe(const struct own_module *module, struct module_record *record, size_t path_capacity);

/* The offset of the module's record, written now if need be. 0 if there is no room. */
uint32_t module_record(struct process_row *row, struct record_index *index, const struct own_module *module);

/* Empty if it has none. */
struct cursor module_build_id(const struct own_module *module);
