/* Tells the user's code from that of the runtimes under it. */
#pragma once

#include "outside/analysis/threads/result.h"

/* The runtime that a named site's threads belong to, or NULL if they are the program's. */
const char *runtime_of_site(const struct site *site);

/* Whether this is a standard library's own way to start a program or a thread, and so says nothing of the program. */
bool frame_is_plumbing(const struct module *module, const struct grapnel_location *location);

/* A shared library of the distribution's. */
bool module_is_system_library(const struct module *module);
