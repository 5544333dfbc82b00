#include "outside/target/process/stop_risk.h"

#include "core/base/system.h"
#include "outside/support/files.h"
#include "outside/target/proc_fields.h"
#include "outside/target/system_calls.h"

#include <unistd.h>

enum {
    HABITUAL_SLEEPS = 4,
    ENOUGH_SIGHTINGS = 4,
    SLEEPLESS_NS = 2000000,
    NAP_US = 20,
    PATIENCE_MS = 100
};

bool stop_risk_is_shown(const struct task_view *view)
{
    /* The state is read after the call, so it may have woken by then. */
    return view->is_off_cpu && (view->state == 'S' || view->state == 'R') &&
           system_call_may_fall_short(view->system_call, view->arguments);
}

/* Or has had too little time to tell. A writer whose reader keeps up is, and it seldom sleeps. */
static bool is_mostly_in_kernel(int tid)
{
    AUTO_FREE char *stat = file_read("/proc/%d/task/%d/stat", tid, tid);
    return stat && proc_stat_number(stat, STAT_SYSTEM_TIME) >= proc_stat_number(stat, STAT_USER_TIME);
}

static void look_again(int tasks, struct stop_risk *risk)
{
    CLEANUP(task_files_close) struct task_files files = task_files_open(tasks, risk->tid);
    uint64_t sleeps = risk->view.sleeps;
    bool is_there = task_look(&files, &risk->view);
    uint64_t run_time = task_run_time(tasks, risk->tid);
    if (risk->view.sleeps != sleeps || !risk->run_time)
        risk->run_time = run_time;
    risk->is_risky = stop_risk_is_shown(&risk->view);
    risk->harmless_sleeps +=
        risk->view.is_off_cpu && !system_call_may_fall_short(risk->view.system_call, risk->view.arguments);
    risk->is_settled = !is_there || risk->is_risky || risk->harmless_sleeps == ENOUGH_SIGHTINGS ||
                       (run_time - risk->run_time > SLEEPLESS_NS && !is_mostly_in_kernel(risk->tid));
}

void stop_risk_assess(int tasks, struct stop_risk *risks, size_t count)
{
    size_t open = 0;
    for (struct stop_risk *risk = risks; risk < risks + count; risk++) {
        risk->is_risky = stop_risk_is_shown(&risk->view);
        risk->is_settled = risk->is_risky || (risk->view.is_off_cpu && risk->view.state != 'D') ||
                           (risk->view.sleeps < HABITUAL_SLEEPS && !is_mostly_in_kernel(risk->tid));
        open += !risk->is_settled;
    }
    for (uint64_t deadline = system_milliseconds() + PATIENCE_MS; open && system_milliseconds() < deadline;) {
        usleep(NAP_US);
        for (struct stop_risk *risk = risks; risk < risks + count; risk++) {
            if (risk->is_settled)
                continue;
            look_again(tasks, risk);
            open -= risk->is_settled;
        }
    }
}
