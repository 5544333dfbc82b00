/* Reads perf-PID.map, in which a JIT names its code: a line of `START SIZE NAME` for each function, numbers in hex. */
#pragma once

#include "outside/support/arena.h"
#include "outside/symbols/symbol_index.h"

#include <stdio.h>

/* Later lines win, since a JIT reuses its memory. Names go in `arena`. False if it has lines, but none of that form. */
bool perf_map_read(FILE *stream, const char *path, struct symbol_index *index, struct arena *arena,
                   struct warnings *warnings);
