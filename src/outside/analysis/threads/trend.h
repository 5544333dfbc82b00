/* Tells a leak from a pool and from churn, by a site's history. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    LONGEST_SAMPLE_PERIOD_MS = 1000
};

struct site_sample {
    uint64_t time; /* in milliseconds */
    uint64_t held; /* running or unjoined */
    uint64_t created;
};

enum trend_kind {
    TREND_UNKNOWN, /* it is too early to say */
    TREND_CHURN,
    TREND_POOL,
    TREND_LEAK,
};

struct trend {
    enum trend_kind kind;
    double per_second; /* the growth of a leak; otherwise, the threads that were created */
    uint64_t span_ms;  /* up to now, over which that was seen */
};

/* From the oldest sample, and at least one. */
struct trend trend_of(const struct site_sample *samples, size_t count);
/* "leak", "pool", "churn", or NULL. */
const char *trend_name(enum trend_kind kind);
