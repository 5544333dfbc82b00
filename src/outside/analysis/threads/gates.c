#include "outside/analysis/threads/gates.h"

uint64_t site_unreleased(const struct site *site)
{
    uint64_t count = 0;
    VECTOR_FOR_EACH (thread, &site->threads)
        count += !thread->is_detached && !site->runtime;
    return count;
}

bool site_is_beyond_baseline(const struct site *site)
{
    return site->threads.count && !site->runtime && site->comparison.is_to_blame;
}

struct gate_breach gates_apply(const struct gates *gates, const struct process *process)
{
    struct gate_breach breach = {0};
    VECTOR_FOR_EACH (site, &process->sites) {
        breach.unreleased += gates->check ? site_unreleased(*site) : 0;
        breach.running += (*site)->runtime ? 0 : (*site)->counts.running;
        breach.beyond_baseline += site_is_beyond_baseline(*site);
    }
    if (!gates->has_max_running || breach.running <= gates->max_running)
        breach.running = 0;
    return breach;
}

enum gate_verdict gates_judge(const struct gates *gates, const struct thread_result *result)
{
    if ((gates->check && !thread_result_is_complete(result)) ||
        ((gates->has_max_running || gates->has_baseline) && !thread_result_has_all_running(result)))
        return GATES_BLIND;
    VECTOR_FOR_EACH (process, &result->processes) {
        struct gate_breach breach = gates_apply(gates, *process);
        if (breach.unreleased || breach.running || breach.beyond_baseline)
            return GATES_FAIL;
    }
    return GATES_HOLD;
}
