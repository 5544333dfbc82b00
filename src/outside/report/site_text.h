/* A site of thread creation, as text. */
#pragma once

#include "outside/analysis/threads/result.h"
#include "outside/report/run_report.h"

/* The sites that hold threads, up to `limit`, each after an empty line; then how many were left out. */
void page_sites(struct page *page, const struct process *process, bool with_runtimes, size_t limit);
/* Only its "runs" and "started" lines. */
void page_site_frames(struct page *page, const struct site *site);
/* The first frame of the creator's stack that is the user's, on part of a line. */
void page_site_origin(struct page *page, const struct site *site);
