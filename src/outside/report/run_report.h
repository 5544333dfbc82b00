/* What every report on a program that was run says of the run itself. */
#pragma once

#include "outside/report/json_stream.h"
#include "outside/report/page.h"
#include "outside/target/proc.h"

/* As "./app (pid 41)". */
void page_process_name(struct page *page, const char *name, int pid);
/* Ends a line with a colon and `reason`, which may hold its next step on a second one. */
void page_reason(struct page *page, const char *reason);
void page_unobserved(struct page *page, const char *path, const char *reason);
/* A line, unless there are none. */
void page_alive(struct page *page, const struct proc_list *alive);

/* The members "command" and "alive". */
void json_stream_run(struct json_stream *json, char *const *command, const struct proc_list *alive);
