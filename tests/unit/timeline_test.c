/* The peak of a compacted timeline, against a plain count, on seeded random histories. */
#include "testing.h"

#include "core/base/macros.h"
#include "outside/analysis/threads/timeline.h"

enum {
    SLOTS = 12,
    EVENTS = 5000
};

struct life {
    uint64_t born, finished;
};

static void compact(struct timeline *timeline, const struct life *lives, uint64_t now)
{
    uint64_t pending[2 * SLOTS];
    size_t count = 0;
    for (uint64_t time = 1; time <= now; time++)
        for (size_t i = 0; i < SLOTS; i++)
            if (lives[i].born == time || lives[i].finished == time)
                pending[count++] = time;
    timeline_compact(timeline, pending, count, now);
    assert_in_range(timeline->steps.count, 0, count + 2);
}

TEST(compaction_keeps_the_peak_and_bounds_the_size)
{
    for (unsigned run = 0; run < 30; run++) {
        unsigned seed = run;
        struct timeline timeline = {0};
        struct life lives[SLOTS] = {0};
        uint64_t now = 0;
        uint64_t running = 0;
        uint64_t peak = 0;
        for (int i = 0; i < EVENTS; i++) {
            /* The low slots turn over quickly, and the high ones hardly ever. */
            struct life *life = &lives[rand_r(&seed) % (1 + rand_r(&seed) % SLOTS)];
            if (!life->born) {
                life->born = ++now;
                running++;
            } else if (!life->finished) {
                life->finished = ++now;
                running--;
            } else {
                assert_true(timeline_add(&timeline, life->born, life->finished));
                *life = (struct life){0};
            }
            peak = GREATER(peak, running);
            if (i % 97 == 0)
                compact(&timeline, lives, now);
        }
        for (size_t i = 0; i < SLOTS; i++)
            assert_true(!lives[i].born || timeline_add(&timeline, lives[i].born, lives[i].finished));
        assert_int_equal(timeline_peak(&timeline), peak);
        free(timeline.steps.items);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(compaction_keeps_the_peak_and_bounds_the_size)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
