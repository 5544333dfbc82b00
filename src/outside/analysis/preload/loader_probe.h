/* Asks the loader what it would do with a program and a preload, as ldd does. None of their code runs. */
#pragma once

#include "outside/analysis/preload/result.h"

#include <limits.h>

/* Where it finds a library that is named without a slash. False if it does not. */
bool loader_find(const char *program, const char *name, char path[PATH_MAX]);

/* Adds a problem if the library needs a file, a version or a symbol that is not there. */
bool loader_find_missing(const char *program, const char *library, struct preload_result *result);
