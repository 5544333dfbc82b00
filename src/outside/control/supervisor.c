#include "outside/control/supervisor.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/system.h"
#include "outside/control/command.h"
#include "outside/control/expected.h"
#include "outside/control/launch.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/wait.h>

enum grapnel_status supervisor_start(struct supervisor *supervisor, const struct supervisor_options *options,
                                     struct grapnel_error *error)
{
    *supervisor = (struct supervisor){
        .host = {.memory_fd = -1, .socket_fd = -1, .bell_fd = -1},
        .wake_fd = -1,
    };
    char path[PATH_MAX];
    enum program_kind kind = PROGRAM_UNKNOWN;
    TRY(command_resolve(options->command[0], path, &kind, error));
    /* To `why`, most obstacles are the answer. */
    struct program_obstacle obstacle = program_obstacle(kind);
    if (obstacle.cause && (options->task != TASK_WHY || kind == PROGRAM_FOREIGN_LIBC))
        return FAIL(error, GRAPNEL_UNSUPPORTED,
                    options->task == TASK_PRELOAD ? "cannot preload into " : "cannot watch ", options->command[0], ": ",
                    obstacle.cause, "\n", obstacle.remedy);
    TRY(family_open(&supervisor->family, options->wait_for_descendants, error));
    TRY(agent_file_prepare(&supervisor->agent, options->task == TASK_TRACE ? TRACING_AGENT_FILE_NAME : AGENT_FILE_NAME,
                           error));
    TRY(recording_host_open(&supervisor->host, options->task, error));
    struct recording *recording = supervisor->host.recording;
    recording->keep_released = options->keep_released;
    text_copy(recording->library, sizeof recording->library, options->library ? options->library : "");

    struct launch launch = {options->command,         path, kind, supervisor->agent.path, &supervisor->host,
                            &supervisor->family.relay};
    TRY(launch_program(&launch, &supervisor->family.pid, error));
    launch_drop_inherited_descriptors();
    return GRAPNEL_OK;
}

static void reap(struct supervisor *supervisor)
{
    int status = 0;
    for (int pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
        process_row_reaped(supervisor->host.recording, pid, status);
        family_note(&supervisor->family, pid, status);
    }
}

/* One round. Returns whether the doorbell rang or `wake_fd` is readable. */
static bool serve(struct supervisor *supervisor, int milliseconds)
{
    enum {
        REQUESTS,
        BELL,
        WAKE
    };
    struct pollfd inputs[MAX_OTHER_INPUTS] = {
        [REQUESTS] = {.fd = supervisor->host.socket_fd, .events = POLLIN},
        [BELL] = {.fd = supervisor->host.bell_fd, .events = POLLIN},
        [WAKE] = {.fd = supervisor->wake_fd, .events = POLLIN},
    };
    if (family_poll(&supervisor->family, inputs, LENGTH_OF(inputs), milliseconds))
        reap(supervisor);
    if (inputs[REQUESTS].revents)
        recording_host_answer(&supervisor->host);
    eventfd_t rings = 0;
    return (inputs[BELL].revents && eventfd_read(supervisor->host.bell_fd, &rings) == 0) || inputs[WAKE].revents;
}

bool supervisor_wait(struct supervisor *supervisor, int milliseconds)
{
    uint64_t deadline = system_milliseconds() + (uint64_t)milliseconds;
    while (!family_is_done(&supervisor->family)) {
        int left = milliseconds < 0 ? -1 : GREATER((int)(deadline - system_milliseconds()), 0);
        if (serve(supervisor, left) || left == 0)
            return true;
    }
    return false;
}

static bool is_any_checking_in(const struct recording *recording, uint32_t last_serial)
{
    for (uint32_t chunk = 0; (chunk = recording_next(recording, chunk, CHUNK_PROCESS));) {
        const struct process_row *row = recording_chunk(recording, chunk);
        if (row_awaits_agent(row) && row->end == END_UNKNOWN && !process_row_is_after(row, last_serial))
            return true;
    }
    return false;
}

uint32_t supervisor_settle(struct supervisor *supervisor, struct proc_list *alive)
{
    uint32_t last_serial = supervisor->host.recording->claims;
    family_list_alive(&supervisor->family, alive);
    uint64_t deadline = system_milliseconds() + CHECK_IN_PATIENCE_MS;
    while (alive->processes.count && is_any_checking_in(supervisor->host.recording, last_serial) &&
           system_milliseconds() < deadline) {
        serve(supervisor, 2);
        proc_list_free(alive);
        family_list_alive(&supervisor->family, alive);
    }
    return last_serial;
}

void supervisor_close(struct supervisor *supervisor)
{
    recording_host_close(&supervisor->host);
    family_close(&supervisor->family);
    agent_file_remove(&supervisor->agent);
}
