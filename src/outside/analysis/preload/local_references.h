/* Finds where a module reaches its own functions with no symbol look-up, so that no preload can come between. */
#pragma once

#include "core/arch/references.h"
#include "outside/analysis/linked_file.h"

struct local_reference {
    uint64_t from, to;
    uint64_t function; /* the start of the one that holds `from`; 0 if it is not known */
    enum reference_kind kind;
    bool is_in_data;
};

typedef VECTOR(struct local_reference) local_reference_list;

/* Adds those to the addresses that are keys of `targets`. A function's loops are left out; and unless `wants_all`, so
 * is any other from code once a branch to its target has been found. False when out of memory. */
bool local_references_find(const struct linked_file *linked, const struct table *targets, bool wants_all,
                           local_reference_list *found);
