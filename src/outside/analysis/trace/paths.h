/* A trace's calls as a profile: calls and nanoseconds by call path, of all threads together. */
#pragma once

#include "outside/analysis/profile.h"
#include "outside/analysis/trace/walk.h"

/* Free the profile also on failure. Its frames are the trace's functions. False when out of memory. */
bool paths_compute(const struct trace_view *view, struct profile *profile);

/* The parts of that, for a visitor of one's own. It adds `call`, by its path from the one at `first` on the stack, and
 * keeps each one's node in its note. */
bool paths_begin(const struct trace *trace, struct profile *profile);
void paths_add(struct profile *profile, struct walk *walk, size_t first, struct call *call);
void paths_finish(const struct trace *trace, struct profile *profile);
