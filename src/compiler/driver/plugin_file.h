/* Finds the plugin that was built for a clang's major version. */
#pragma once

#include "compiler/driver/child.h"

#include <limits.h>

/* `compiler` is the command without its arguments: clang, perhaps behind a launcher such as ccache. */
enum grapnel_status plugin_file_find(const char *const *compiler, char path[PATH_MAX], struct grapnel_error *error);
