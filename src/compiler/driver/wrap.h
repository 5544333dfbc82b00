/* Runs clang with grapnel's plugin. */
#pragma once

#include "compiler/rules/settings.h"

/* Checks the rules, and replaces this process with `command`: it returns only on failure. `callees` is the file of
 * --with, or NULL. */
enum grapnel_status wrap_compiler(const struct settings *settings, const char *callees, char **command,
                                  struct grapnel_error *error);
