/* A request to end that comes right after the program's end was meant for the program, and must not cost the report.
 * One that comes later is meant for a report that is stuck or slow. */
#include "cli/cli.h"
#include "core/base/macros.h"
#include "core/base/system.h"
#include "outside/control/backlog.h"
#include "outside/report/progress.h"

#include <signal.h>
#include <unistd.h>

enum {
    GRACE_MS = 2000
};

static uint64_t ended_at;

static void end_if_late(int signal)
{
    if (system_milliseconds() - ended_at > GRACE_MS)
        _exit(EXIT_SIGNAL_BASE + signal);
}

bool cli_has_run_program(void)
{
    return ended_at;
}

void cli_allow_interruption(void)
{
    const int requests[] = {SIGINT, SIGTERM, SIGQUIT};
    sigset_t set;
    sigemptyset(&set);
    ended_at = system_milliseconds();
    for (size_t i = 0; i < LENGTH_OF(requests); i++) {
        sigaction(requests[i], &(struct sigaction){.sa_handler = end_if_late, .sa_flags = SA_RESTART}, NULL);
        sigaddset(&set, requests[i]);
    }
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    backlog_close();
    progress_show("making the report");
}
