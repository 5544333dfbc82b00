#include "inside/agent/follow_exit.h"

#include "core/base/macros.h"
#include "inside/record/libc_hook.h"
#include "inside/record/recorder.h"

#include <sys/wait.h>

/* wait, waitpid and wait3 go through this. */
DECLARE_NEXT(wait4);
static pid_t on_wait4(pid_t pid, int *status, int options, struct rusage *usage)
{
    int own_status = 0;
    status = status ? status : &own_status;
    pid_t child = next_wait4(pid, status, options, usage);
    if (child > 0)
        process_row_reaped(recorder.recording, child, *status);
    return child;
}

DECLARE_NEXT(waitid);
static int on_waitid(idtype_t type, id_t id, siginfo_t *info, int options)
{
    int result = next_waitid(type, id, info, options);
    if (result != 0 || !info || info->si_pid <= 0)
        return result;
    if (info->si_code == CLD_EXITED)
        process_row_reaped(recorder.recording, info->si_pid, W_EXITCODE(info->si_status, 0));
    else if (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED)
        process_row_reaped(recorder.recording, info->si_pid, W_EXITCODE(0, info->si_status));
    return result;
}

enum grapnel_status exit_follow(struct grapnel_error *error)
{
    const struct grapnel_hook hooks[] = {
        LIBC_HOOK(wait4),
        LIBC_HOOK(waitid),
    };
    return grapnel_hook_install(hooks, LENGTH_OF(hooks), NULL, error);
}
