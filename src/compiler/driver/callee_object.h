/* --with: compiles the callees' source for a command that links, and for its prototypes. */
#pragma once

#include "compiler/driver/clang_line.h"
#include "compiler/driver/plugin_file.h"
#include "compiler/rules/settings.h"

/* `*object` is a descriptor that stays open across exec, so no file is left behind. */
enum grapnel_status callee_object_build(const struct clang_line *line, const char *source,
                                        const struct plugin_files *files, struct settings settings, int *object,
                                        struct grapnel_error *error);
/* The text of SETTING_PROTOTYPES, to be freed. The compilations of a build share it through a cache. */
enum grapnel_status callee_object_describe(const struct clang_line *line, const char *source,
                                           const struct plugin_files *files, struct settings settings,
                                           char **prototypes, struct grapnel_error *error);
