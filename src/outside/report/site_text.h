/* A site of thread creation, as text. */
#pragma once

#include "outside/report/site_frames.h"

enum shown_sites {
    SITES_ALONE,
    SITES_AND_RUNTIMES,
    SITES_AND_CHURN, /* also where that holds no thread just now */
};

/* The sites that hold threads, up to `limit`, each after an empty line; then how many were left out. */
void page_sites(struct page *page, const struct process *process, enum shown_sites shown, size_t limit);
