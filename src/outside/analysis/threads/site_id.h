/* A site's id: a hash of what stays the same across runs, rebuilds and the installing of debug packages. */
#pragma once

#include "outside/analysis/threads/result.h"

/* The site must be named. */
uint64_t site_id(const struct site *site);
