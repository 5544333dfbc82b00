/* A user's pattern for functions: NAME or MODULE!NAME, where each is a PATTERN. */
#pragma once

#include "core/base/pattern.h"

struct function_pattern {
    char *module_text; /* NULL if it names no module */
    struct pattern module, name;
};

/* Borrows `text`. Free the pattern also on failure. */
enum grapnel_status function_pattern_compile(struct function_pattern *pattern, const char *text,
                                             struct grapnel_error *error);
/* Tried on the path, the file name and the short name. The kernel answers to both `lk` and `vmlinux`. */
bool function_pattern_allows_module(const struct function_pattern *pattern, const char *path);
/* `function` is what demangle_function gives for `symbol`. */
bool function_pattern_matches(const struct function_pattern *pattern, const char *symbol, const char *function);
void function_pattern_free(struct function_pattern *pattern);
