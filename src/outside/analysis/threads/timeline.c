#include "outside/analysis/threads/timeline.h"

#include "core/base/macros.h"

bool timeline_add(struct timeline *timeline, uint64_t born, uint64_t finished)
{
    return VECTOR_ADD(&timeline->steps, (struct timeline_step){born, 1, 1}) &&
           (!finished || VECTOR_ADD(&timeline->steps, (struct timeline_step){finished, 0, -1}));
}

static int compare_times(const void *left, const void *right)
{
    return COMPARE(((const struct timeline_step *)left)->time, ((const struct timeline_step *)right)->time);
}

static void extend(struct timeline_step *run, const struct timeline_step *next)
{
    run->rise = GREATER(run->rise, run->change + next->rise);
    run->change += next->change;
}

void timeline_compact(struct timeline *timeline, const uint64_t *pending, size_t pending_count, uint64_t horizon)
{
    VECTOR_SORT(&timeline->steps, compare_times);
    size_t kept = 0;
    size_t passed = 0;
    VECTOR_FOR_EACH (step, &timeline->steps) {
        bool starts_run = kept == 0 || step->time >= horizon;
        for (; passed < pending_count && pending[passed] < step->time; passed++)
            starts_run = true;
        if (starts_run)
            timeline->steps.items[kept++] = *step;
        else
            extend(&timeline->steps.items[kept - 1], step);
    }
    timeline->steps.count = kept;
}

uint64_t timeline_peak(struct timeline *timeline)
{
    VECTOR_SORT(&timeline->steps, compare_times);
    struct timeline_step whole = {0};
    VECTOR_FOR_EACH (step, &timeline->steps)
        extend(&whole, step);
    return (uint64_t)whole.rise;
}
