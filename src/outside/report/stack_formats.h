/* The formats of a `struct stack_result`. */
#pragma once

#include "outside/analysis/stacks/result.h"
#include "outside/report/output.h"
#include "outside/report/page.h"

report_writer stacks_write_text, stacks_write_json, stacks_write_folded;

/* Its threads and its frames, as in the text format. */
void page_stack_group(struct page *page, const struct stack_group *group);
/* As `thread 41 "worker", sleeping in futex`, on part of a line. */
void page_thread(struct page *page, const struct target_thread *thread);
