/* The frames of a site of thread creation, as text. */
#pragma once

#include "outside/analysis/threads/result.h"
#include "outside/report/run_report.h"

/* Its "runs" and "started" lines. */
void page_site_frames(struct page *page, const struct site *site);
/* The first frame of the creator's stack that is the user's, on part of a line. */
void page_site_origin(struct page *page, const struct site *site);
