/* The formats of a `struct thread_result`. */
#pragma once

#include "outside/analysis/threads/gates.h"
#include "outside/report/output.h"
#include "outside/report/page.h"

#include <jansson.h>

extern const struct format threads_formats[];

report_writer threads_write_text;
report_writer threads_write_matrix;
/* These need every site named. */
report_writer threads_write_json, threads_write_html, threads_write_pprof, threads_write_folded;

/* The first lines of the text. */
void threads_print_heading(struct page *page, const struct thread_result *result);
/* What a site is best known by, on part of a line. */
void threads_print_origin(struct page *page, const struct site *site);
json_t *threads_json_history(const struct thread_result *result, const struct site *site);

/* What is said in text beside a report, whatever its format. */
void threads_print_failure(FILE *stream, const struct process *process, const struct creation_failure *failure);
void threads_print_gates(FILE *stream, const struct gates *gates, const struct thread_result *result);
void threads_print_unused_suppressions(FILE *stream, const struct thread_result *result);
/* What was not observed, and who is still alive. */
void threads_print_blind_spots(FILE *stream, const struct thread_result *result);
