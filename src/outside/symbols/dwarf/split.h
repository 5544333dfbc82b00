/* Split DWARF: finds the entries that a skeleton unit left in a .dwo file, or in the module's .dwp package. */
#pragma once

#include "outside/symbols/dwarf/unit.h"

/* Starts zeroed. */
struct split_files {
    bool has_sought_package;
    struct dwarf_file *package;
    struct table objects; /* by the hash of a path */
};

/* The unit that has the functions of `root`'s: its own, unless it is split and the other half is found. */
struct dwarf_unit *split_contents(const struct die *root, struct split_files *files);
/* Call it before the module is freed. */
void split_files_free(struct split_files *files);
