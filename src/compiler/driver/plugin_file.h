/* Finds the plugins that were built for a clang's major version. */
#pragma once

#include "compiler/driver/child.h"

#include <limits.h>
#include <stdint.h>

/* The options that load them. */
struct plugin_files {
    char pass_option[PATH_MAX + 16];
    char source_option[PATH_MAX + 16]; /* empty if grapnel was built without clang's headers */
    uint64_t identity;                 /* changes when clang or a plugin is replaced */
};

enum grapnel_status plugin_files_find(const char *clang, struct plugin_files *files, struct grapnel_error *error);
