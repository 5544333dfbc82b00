/* The agent's start. It is linked with -z initfirst, so this runs before any other library's constructor can start a
 * thread; which is also before libc's, so there is no `environ` yet. */
#include "core/base/error.h"
#include "core/base/system.h"
#include "core/image/own_module.h"
#include "core/layout/attach_desk.h"
#include "core/layout/invitation.h"
#include "inside/agent/connect.h"
#include "inside/agent/follow_exec.h"
#include "inside/agent/follow_exit.h"
#include "inside/hook/lock.h"
#include "inside/record/calls/calls.h"
#include "inside/record/overrides/overrides.h"
#include "inside/record/recorder.h"
#include "inside/record/threads/tracker.h"

/* Tracing reserves 48 MiB inside the agent's own image, so it has a build of the agent to itself. */
#ifndef TRACES
#define TRACES 0
#endif

/* A shared AddressSanitizer refuses to start unless it is the first library, in case another takes its symbols. The
 * agent exports none, and the check passes over a library with no name. ASAN_OPTIONS could turn the check off too,
 * but test scripts set that variable for themselves. */
static void step_aside_for_address_sanitizer(struct link_map *agent)
{
    for (const struct link_map *map = agent->l_next; map; map = map->l_next) {
        const char *name = text_file_name(map->l_name);
        if (text_after(name, "libasan.so") || text_after(name, "libclang_rt.asan"))
            agent->l_name += strlen(agent->l_name);
    }
}

static enum grapnel_status start_tracking(struct grapnel_error *error)
{
    bool is_late = !system_has_never_had_threads();
    TRY(tracker_start(error));
    if (is_late)
        recorder_note_gap(GAP_LATE_START);
    return GRAPNEL_OK;
}

static enum grapnel_status start_recording(struct recording *recording, const char *agent_path, char **environment,
                                           struct process_row **command_row, struct grapnel_error *error)
{
    enum grapnel_status status = recorder_start(recording, error);
    *command_row = exec_check_in();
    if (status != GRAPNEL_OK)
        return status;
    recorder.state->row = *command_row;
    if (recorder.task == TASK_THREADS)
        TRY(start_tracking(error));
    TRY(exec_follow(agent_path, environment_value(environment, INVITATION_VARIABLE "="), error));
    TRY(exit_follow(error));
    if (recorder.task == TASK_TRACE)
        return TRACES ? calls_start(error) : FAIL(error, GRAPNEL_UNSUPPORTED, "it was given the wrong agent");
    if (recorder.task != TASK_THREADS)
        return overrides_start(environment, error);
    const char *auditors = environment_value(environment, "LD_AUDIT=");
    if (auditors && *auditors)
        recorder_note_gap(GAP_SECOND_LIBC);
    return GRAPNEL_OK;
}

static void post_refusal(struct recording *recording, struct process_row *row, const char *why)
{
    if (!row)
        row = recorder.state
                  ? recorder_row()
                  : process_row_claim(recording, (int32_t)SYSCALL(getpid), PROCESS_REFUSED, recorder.executable);
    if (!row) {
        recording->lost++;
        return;
    }
    text_copy(row->refusal, sizeof row->refusal, why);
    row->state = PROCESS_REFUSED;
    process_row_publish(recording, row);
}

/* When attaching, forks are held while the agent is loaded. In glibc 2.35 one that is held has the list of handlers
 * locked. */
const bool engine_is_told_to_heed_forks = true;

__attribute__((constructor)) static void start_agent(int argument_count, char **arguments, char **environment)
{
    (void)argument_count;
    (void)arguments;
    struct own_module agent;
    if (!own_module_find((uintptr_t)start_agent, &agent))
        return;
    const char *agent_path = agent.map->l_name;
    if (text_after(agent_path, ATTACHED_AGENT_PATH)) {
        /* It starts at the desk. A debugger would open that path as one of its own descriptors, and might hang. */
        agent.map->l_name = AGENT_FILE_NAME;
        return;
    }
    engine_heed_forks();
    step_aside_for_address_sanitizer(agent.map);

    const char *invitation = environment_value(environment, INVITATION_VARIABLE "=");
    struct recording *recording = invitation ? agent_connect(invitation) : NULL;
    struct process_row *command_row = NULL;
    struct grapnel_error error;
    if (recording && start_recording(recording, agent_path, environment, &command_row, &error) != GRAPNEL_OK)
        post_refusal(recording, command_row,
                     error.status == GRAPNEL_NO_MEMORY
                         ? "the agent did not fit: it needs 45 MiB of address space\nraise ulimit -v and -d"
                         : error.message);
}
