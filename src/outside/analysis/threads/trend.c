#include "outside/analysis/threads/trend.h"

#include "core/base/macros.h"

#include <stdbool.h>

enum {
    LEAST_SPAN_MS = 1000,
    PARTS = 4,
    LEAST_CHURN = 10, /* threads that were released */
    CHURN_PER_PEAK = 3
};

struct series {
    const struct site_sample *samples;
    size_t count;
};

struct extremes {
    uint64_t least, most;
};

/* A sample holds until the next. */
static struct extremes extremes_between(struct series series, uint64_t from, uint64_t to)
{
    struct extremes found = {UINT64_MAX, 0};
    for (size_t i = 0; i < series.count && series.samples[i].time <= to; i++) {
        if (i + 1 < series.count && series.samples[i + 1].time <= from)
            continue;
        found.least = LESSER(found.least, series.samples[i].held);
        found.most = GREATER(found.most, series.samples[i].held);
    }
    return found;
}

/* The floor rises in each part of the span, to above all that came before it. Peaks would not do: they only show load.
 * Gives the growth after the first part, which may hold a burst at the start; or 0. */
static uint64_t steady_growth(struct series series, uint64_t from, uint64_t to)
{
    uint64_t floors[PARTS + 1];
    for (uint64_t i = 0; i <= PARTS; i++) {
        uint64_t start = from + (to - from) * i / PARTS;
        floors[i] = extremes_between(series, start, LESSER(start + (to - from) / PARTS, to)).least;
        if (i > 0 && floors[i] <= floors[i - 1])
            return 0;
    }
    return floors[PARTS - 1] > extremes_between(series, 0, from).most ? floors[PARTS] - floors[1] : 0;
}

static struct trend trend_over(enum trend_kind kind, uint64_t threads, uint64_t span_ms)
{
    return (struct trend){kind, 1000.0 * (double)threads / (double)span_ms, span_ms};
}

/* For how long the count has not passed its peak. */
static uint64_t time_since_peak(struct series series, uint64_t peak)
{
    size_t first = 0;
    while (series.samples[first].held < peak)
        first++;
    return series.samples[series.count - 1].time - series.samples[first].time;
}

struct trend trend_of(const struct site_sample *samples, size_t count)
{
    struct series series = {samples, count};
    const struct site_sample *now = &samples[count - 1];
    uint64_t age = now->time - LESSER(samples->time, now->time);
    if (age < LEAST_SPAN_MS)
        return (struct trend){0};
    /* A leak may have begun late in a long life. */
    for (uint64_t span = age; span >= LEAST_SPAN_MS; span = span * 3 / 4) {
        uint64_t growth = steady_growth(series, now->time - span, now->time);
        if (growth)
            return (struct trend){TREND_LEAK, 1000.0 * (double)growth * PARTS / (PARTS - 1) / (double)span, span};
    }
    uint64_t peak = extremes_between(series, 0, UINT64_MAX).most;
    uint64_t released = now->created - LESSER(now->held, now->created);
    if (released >= LEAST_CHURN && released >= CHURN_PER_PEAK * peak)
        return trend_over(TREND_CHURN, now->created, age);
    bool has_levelled_off = now->held && time_since_peak(series, peak) >= age / PARTS;
    return has_levelled_off ? trend_over(TREND_POOL, now->created, age) : (struct trend){0};
}

const char *trend_name(enum trend_kind kind)
{
    static const char *const names[] = {[TREND_CHURN] = "churn", [TREND_POOL] = "pool", [TREND_LEAK] = "leak"};
    return names[kind];
}
