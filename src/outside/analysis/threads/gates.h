/* The conditions that a run can be held to. They apply to each process, and pass over runtimes' threads. */
#pragma once

#include "outside/analysis/threads/result.h"

struct gates {
    bool check;
    bool has_max_running, has_baseline;
    uint64_t max_running;
};

/* Each is 0 if its gate holds or is not set. */
struct gate_breach {
    uint64_t unreleased; /* threads that were neither joined nor detached */
    uint64_t running;
    uint64_t beyond_baseline; /* sites */
};

enum gate_verdict {
    GATES_HOLD,
    GATES_FAIL,
    GATES_BLIND, /* something was not observed, so they cannot vouch for the run */
};

struct gate_breach gates_apply(const struct gates *gates, const struct process *process);
enum gate_verdict gates_judge(const struct gates *gates, const struct thread_result *result);

/* The site's threads that --check counts. */
uint64_t site_unreleased(const struct site *site);
/* Whether its id has more threads than in the baseline. */
bool site_is_beyond_baseline(const struct site *site);
