/* --with: compiles the callees' source for a command that links. */
#pragma once

#include "compiler/driver/clang_line.h"
#include "compiler/rules/settings.h"

/* `*object` is a descriptor that stays open across exec, so no file is left behind; -1 if `line` does not link. */
enum grapnel_status callee_object_build(const struct clang_line *line, const char *source, const char *plugin_option,
                                        struct settings settings, int *object, struct grapnel_error *error);
