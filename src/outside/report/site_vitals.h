/* What a site does over time and right now, as text. */
#pragma once

#include "outside/analysis/threads/result.h"
#include "outside/report/page.h"

/* Its labelled lines, each only if it is known. */
void page_site_vitals(struct page *page, const struct site *site);
/* Lines on the limit that the process's leaks will reach, if any. */
void page_outlook(struct page *page, const struct process *process);
/* As "pids.max is 512 tasks, with 40 tasks in use", on part of a line. */
void page_limit(struct page *page, const struct limit *limit);
