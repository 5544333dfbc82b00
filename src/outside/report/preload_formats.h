/* The reports of `grapnel why` and `grapnel preload`. */
#pragma once

#include "outside/analysis/preload/result.h"
#include "outside/report/output.h"

/* Of a struct preload_result. For a forced one, text has only what could not be forced. */
report_writer preload_write_text, preload_write_json;

/* Beside a report that goes to a file. */
void preload_print_blind_spots(FILE *stream, const struct preload_result *result);
void preload_print_check(FILE *stream, const struct preload_result *result);
