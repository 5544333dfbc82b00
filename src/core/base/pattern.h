/* A user's PATTERN: a glob, in which `*` also crosses `/`, or a POSIX extended regular expression after "re:".
 * libc may allocate for these, so alone in core they are not for recording or for signal handlers. */
#pragma once

#include <grapnel/error.h>

#include <regex.h>
#include <stdbool.h>

struct pattern {
    const char *text; /* borrowed */
    bool is_regex;
    regex_t regex;
};

enum grapnel_status pattern_compile(struct pattern *pattern, const char *text, struct grapnel_error *error);
/* A glob must match all of `name`, and an expression any part. */
bool pattern_matches(const struct pattern *pattern, const char *name);
bool glob_matches(const char *glob, const char *name);
void pattern_free(struct pattern *pattern);
