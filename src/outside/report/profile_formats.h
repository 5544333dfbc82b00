/* A profile in the formats that other tools read, and as a page of its own. Each gives false when out of memory. */
#pragma once

#include "outside/analysis/profile.h"

#include <jansson.h>
#include <stdio.h>

/* A line for each path that has an amount of its own. */
bool profile_write_folded(FILE *stream, const struct profile *profile);
bool profile_write_pprof(FILE *stream, const struct profile *profile);

/* Takes `page`: {"title", "notes": [TEXT], "columns": [{"name", "unit"}], "rows": [[VALUE]]}. A row's first value is
 * the name of a frame. A unit is "text", "count" or "nanoseconds". */
bool profile_write_html(FILE *stream, const struct profile *profile, json_t *page);
