/* A profile in the formats that other tools read, and as a page of its own. Each gives false when out of memory. */
#pragma once

#include "outside/analysis/profile.h"

#include <jansson.h>
#include <stdio.h>

/* A line for each path that has an amount of its own. */
bool profile_write_folded(FILE *stream, const struct profile *profile);
bool profile_write_pprof(FILE *stream, const struct profile *profile);

/* Takes `lines`, the title and then the notes; and `rows`, arrays whose first value is the name of a frame. A column is
 * a name and a unit: "text", "number", "count" or "nanoseconds". NULL if either was. */
json_t *profile_page_new(json_t *lines, const char *const (*columns)[2], size_t column_count, json_t *rows);
/* Takes `page`, which may also have "curves": [{"name", "points": [{"seconds", "held"}]}]. */
bool profile_write_html(FILE *stream, const struct profile *profile, json_t *page);
