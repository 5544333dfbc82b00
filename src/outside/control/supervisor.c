#include "outside/control/supervisor.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/system.h"
#include "outside/control/command.h"
#include "outside/control/expected.h"
#include "outside/control/launch.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static bool has_children(void)
{
    siginfo_t info;
    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

void supervisor_list_alive(const struct supervisor *supervisor, struct proc_list *list)
{
    /* Orphans come to us, so with no child there is no descendant, and /proc need not be read. */
    *list = (struct proc_list){0};
    if (!has_children())
        return;
    proc_list_read(list);
    proc_list_keep_descendants(list, supervisor->strangers.items, supervisor->strangers.count);
}

static bool note_strangers(struct supervisor *supervisor)
{
    CLEANUP(proc_list_free) struct proc_list list;
    supervisor_list_alive(supervisor, &list);
    VECTOR_FOR_EACH (process, &list.processes)
        if (!VECTOR_ADD(&supervisor->strangers, process->pid))
            return false;
    return true;
}

enum grapnel_status supervisor_start(struct supervisor *supervisor, const struct supervisor_options *options,
                                     struct grapnel_error *error)
{
    *supervisor = (struct supervisor){
        .host = {.memory_fd = -1, .socket_fd = -1, .bell_fd = -1},
        .wake_fd = -1,
        .relay.fd = -1,
        .waits_for_descendants = options->wait_for_descendants,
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
    if (!note_strangers(supervisor))
        return FAIL_NO_MEMORY(error);
    TRY(signal_relay_open(&supervisor->relay, error));
    if (!VECTOR_ADD(&supervisor->strangers, supervisor->relay.witness.pid))
        return FAIL_NO_MEMORY(error);
    TRY(agent_file_prepare(&supervisor->agent, options->task == TASK_TRACE ? TRACING_AGENT_FILE_NAME : AGENT_FILE_NAME,
                           error));
    TRY(recording_host_open(&supervisor->host, options->task, error));
    struct recording *recording = supervisor->host.recording;
    recording->keep_released = options->keep_released;
    text_copy(recording->library, sizeof recording->library, options->library ? options->library : "");
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    struct launch launch = {options->command,  path, kind, supervisor->agent.path, &supervisor->host,
                            &supervisor->relay};
    TRY(launch_program(&launch, &supervisor->pid, error));
    launch_drop_inherited_descriptors();
    return GRAPNEL_OK;
}

/* Once the program has gone, what it left behind stands for it. */
static void pass_to_orphans(struct supervisor *supervisor, const struct relayed_signal *signal)
{
    /* A daemon may ignore the first request, and the user still wants the report. */
    bool asks_to_end = signal->info.ssi_signo == SIGINT || signal->info.ssi_signo == SIGTERM;
    if (asks_to_end && ++supervisor->requests_to_end > 1)
        supervisor->waits_for_descendants = false;
    if (!supervisor->waits_for_descendants)
        return;
    CLEANUP(proc_list_free) struct proc_list list;
    supervisor_list_alive(supervisor, &list);
    int own = proc_own_pid();
    VECTOR_FOR_EACH (process, &list.processes)
        if (process->parent == own && process->pid > 0)
            signal_relay_pass(signal, process->pid);
    signal_relay_follow_stop(&supervisor->relay, 0, SIGTSTP);
}

static void relay_signals(struct supervisor *supervisor)
{
    for (struct relayed_signal signal; signal_relay_next(&supervisor->relay, &signal);) {
        if (supervisor->has_ended)
            pass_to_orphans(supervisor, &signal);
        else
            signal_relay_pass(&signal, supervisor->pid);
    }
}

static void reap(struct supervisor *supervisor)
{
    int status = 0;
    for (int pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
        process_row_reaped(supervisor->host.recording, pid, status);
        if (pid != supervisor->pid || supervisor->has_ended)
            continue;
        /* What stopped or killed it may have been sent to the group, and be waiting for us too. */
        if (WIFSTOPPED(status)) {
            relay_signals(supervisor);
            signal_relay_follow_stop(&supervisor->relay, pid, WSTOPSIG(status));
            continue;
        }
        supervisor->wait_status = status;
        supervisor->has_ended = true;
        relay_signals(supervisor);
    }
}

bool supervisor_serve(struct supervisor *supervisor, int milliseconds)
{
    enum {
        SIGNALS,
        WITNESS,
        REQUESTS,
        BELL,
        WAKE
    };
    struct pollfd inputs[] = {
        [SIGNALS] = {.fd = supervisor->relay.fd, .events = POLLIN},
        [WITNESS] = {.fd = supervisor->relay.witness.fd, .events = POLLIN},
        [REQUESTS] = {.fd = supervisor->host.socket_fd, .events = POLLIN},
        [BELL] = {.fd = supervisor->host.bell_fd, .events = POLLIN},
        [WAKE] = {.fd = supervisor->wake_fd, .events = POLLIN},
    };
    poll(inputs, LENGTH_OF(inputs), milliseconds);
    if (inputs[SIGNALS].revents) {
        relay_signals(supervisor);
        reap(supervisor);
    } else if (inputs[WITNESS].revents) {
        witness_listen(&supervisor->relay.witness);
    }
    if (inputs[REQUESTS].revents)
        recording_host_answer(&supervisor->host);
    eventfd_t rings = 0;
    return (inputs[BELL].revents && eventfd_read(supervisor->host.bell_fd, &rings) == 0) || inputs[WAKE].revents;
}

static bool is_over(struct supervisor *supervisor)
{
    if (!supervisor->has_ended)
        return false;
    CLEANUP(proc_list_free) struct proc_list list = {0};
    if (supervisor->waits_for_descendants)
        supervisor_list_alive(supervisor, &list);
    if (list.processes.count)
        return false;
    /* /proc can miss a process that forks and exits as it is read. Having no child at all is certain. */
    witness_stop(&supervisor->relay.witness);
    bool has_other_strangers = supervisor->strangers.count > 1;
    return !supervisor->waits_for_descendants || has_other_strangers || !has_children();
}

bool supervisor_wait(struct supervisor *supervisor, int milliseconds)
{
    uint64_t deadline = system_milliseconds() + (uint64_t)milliseconds;
    while (!is_over(supervisor)) {
        int left = milliseconds < 0 ? -1 : GREATER((int)(deadline - system_milliseconds()), 0);
        if (supervisor_serve(supervisor, left) || left == 0)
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
    supervisor_list_alive(supervisor, alive);
    uint64_t deadline = system_milliseconds() + CHECK_IN_PATIENCE_MS;
    while (alive->processes.count && is_any_checking_in(supervisor->host.recording, last_serial) &&
           system_milliseconds() < deadline) {
        supervisor_serve(supervisor, 2);
        proc_list_free(alive);
        supervisor_list_alive(supervisor, alive);
    }
    return last_serial;
}

void supervisor_close(struct supervisor *supervisor)
{
    recording_host_close(&supervisor->host);
    signal_relay_close(&supervisor->relay);
    agent_file_remove(&supervisor->agent);
    free(supervisor->strangers.items);
}
