/* Tells apart the executors that one stack feeds. Nothing native runs when one is constructed, but its workers' names
 * begin alike. Signal-safe and lock-free. */
#pragma once

#include "inside/record/threads/managed_stack.h"

/* Whether that function of a standard library starts an executor's worker. */
bool function_starts_worker(const char *function);

/* The offset of a text record. 0 if it is no worker, or its stack has started too many kinds. */
uint32_t pool_name_record(struct process_row *row, const struct managed_origin *origin);
