/* A site of thread creation, as text. */
#pragma once

#include "outside/report/site_frames.h"

/* The sites that hold threads, up to `limit`, each after an empty line; then how many were left out. */
void page_sites(struct page *page, const struct process *process, bool with_runtimes, size_t limit);
