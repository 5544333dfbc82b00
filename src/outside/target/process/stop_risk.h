/* Finds the threads whose system call a stop would cut short. /proc names a call only while its thread sleeps, so a
 * thread that runs but often sleeps is watched for a moment. */
#pragma once

#include "outside/target/process/tasks.h"

struct stop_risk {
    int tid;
    bool is_risky, is_settled;
    struct task_view view; /* the latest look; if it is risky, the one that showed so */
    int harmless_sleeps;
    uint64_t run_time; /* when it was last known to have slept */
};

bool stop_risk_is_shown(const struct task_view *view);
/* Give each its `tid` and `view`. They are watched together, for a tenth of a second at most. */
void stop_risk_assess(int tasks, struct stop_risk *risks, size_t count);
