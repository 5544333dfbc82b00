/* Turns a symbol into the name that its author wrote. */
#pragma once

#include "outside/support/arena.h"

/* C++ and Rust names are demangled, without parameters. Symbol versions and the suffixes of a compiler's clones
 * (".constprop.0", ".cold") are dropped. NULL when out of memory. */
const char *demangle_function(struct arena *arena, const char *symbol);
/* As c++filt prints it, with parameters and clone suffixes; without a symbol version. NULL when out of memory. */
const char *demangle_in_full(struct arena *arena, const char *symbol);
