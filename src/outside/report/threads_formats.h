/* The formats of a `struct thread_result`. */
#pragma once

#include "outside/analysis/threads/gates.h"
#include "outside/report/output.h"

report_writer threads_write_text;
report_writer threads_write_json; /* needs every site named */
report_writer threads_write_matrix;

/* What is said in text beside a report, whatever its format. */
void threads_print_failure(FILE *stream, const struct process *process, const struct creation_failure *failure);
void threads_print_gates(FILE *stream, const struct gates *gates, const struct thread_result *result);
/* What was not observed, and who is still alive. */
void threads_print_blind_spots(FILE *stream, const struct thread_result *result);
