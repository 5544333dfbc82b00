/* Split DWARF: finds the entries that a skeleton unit left in a .dwo file, or in the module's .dwp package. */
#pragma once

#include "outside/symbols/dwarf/unit.h"

/* Starts zeroed. */
struct split_package {
    bool is_sought;
    struct dwarf_file *file;
};

/* The unit that has the functions of `root`'s: its own, unless it is split and the other half is found. */
struct dwarf_unit *split_contents(const struct die *root, struct split_package *package);
