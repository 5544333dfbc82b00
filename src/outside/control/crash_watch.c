#include "outside/control/crash_watch.h"

#include "core/base/error.h"
#include "outside/control/command.h"
#include "outside/control/launch.h"
#include "outside/control/signal_relay.h"
#include "outside/control/traced_stop.h"
#include "outside/support/files.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct watch {
    const struct crash_watch_options *options;
    struct traced_stops stops;
    struct signal_relay relay;
    int pid, wait_status;
    int channel; /* says "go" to the child, and brings back why its exec failed */
    bool has_ended, waits;
};

static void watch_close(struct watch *watch)
{
    traced_stops_close(&watch->stops);
    signal_relay_close(&watch->relay);
    close_at(&watch->channel);
}

static _Noreturn void become_program(const struct watch *watch, const char *path, int channel)
{
    int number = 0;
    if (read(channel, &number, 1) == 1) {
        signal_relay_restore(&watch->relay);
        execvp(path, watch->options->command);
        number = errno;
    }
    _exit(send(channel, &number, sizeof number, MSG_NOSIGNAL) < 0);
}

static enum grapnel_status start(struct watch *watch, const char *path, struct grapnel_error *error)
{
    const long following = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC |
                           PTRACE_O_TRACEEXIT | PTRACE_O_TRACESYSGOOD;
    const char *name = watch->options->command[0];
    int ends[2] = {-1, -1};
    watch->pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (watch->pid == 0) {
        close(ends[0]);
        become_program(watch, path, ends[1]);
    }
    close_at(&ends[1]);
    watch->channel = ends[0];
    if (watch->pid < 0)
        return FAIL(error, GRAPNEL_SYSTEM_ERROR, "cannot start ", name, ": ", strerror(errno));
    if (ptrace(PTRACE_SEIZE, watch->pid, NULL, following) != 0 || send(watch->channel, "", 1, MSG_NOSIGNAL) != 1)
        return FAIL(
            error, GRAPNEL_UNSUPPORTED, "cannot watch ", name, ": ptrace is refused\n",
            "check kernel.yama.ptrace_scope, the seccomp profile, and that no debugger follows grapnel's forks");
    launch_drop_inherited_descriptors();
    return GRAPNEL_OK;
}

static void list_alive(const struct watch *watch, struct proc_list *list)
{
    proc_list_read(list);
    proc_list_keep_descendants(list, &watch->relay.witness.pid, 1);
}

/* Once the program has gone, a request to end is for us. */
static void relay_signals(struct watch *watch)
{
    for (struct relayed_signal signal; signal_relay_next(&watch->relay, &signal);) {
        if (!watch->has_ended)
            signal_relay_pass(&signal, watch->pid);
        else if (signal.info.ssi_signo == SIGINT || signal.info.ssi_signo == SIGTERM)
            watch->waits = false;
    }
}

/* Returns whether something ended. */
static bool serve_tracees(struct watch *watch)
{
    enum {
        MOST_IN_A_ROW = 256 /* so that a busy program does not keep its signals waiting */
    };
    bool saw_end = false;
    int status = 0;
    int served = 0;
    for (int tid; served < MOST_IN_A_ROW && (tid = waitpid(-1, &status, WNOHANG | __WALL)) > 0; served++) {
        int stop = WIFSTOPPED(status) ? traced_stop_handle(&watch->stops, tid, status) : 0;
        saw_end |= !WIFSTOPPED(status);
        if (!WIFSTOPPED(status))
            resumed_calls_forget(&watch->stops.resumed, tid);
        if (tid != watch->pid || watch->has_ended)
            continue;
        if (stop) {
            relay_signals(watch);
            /* The witness is not asked to watch it: a tracee does not look stopped, and cannot go on without us. */
            signal_relay_follow_stop(&watch->relay, 0, stop);
        } else if (!WIFSTOPPED(status)) {
            watch->wait_status = status;
            watch->has_ended = true;
        }
    }
    if (served == MOST_IN_A_ROW)
        kill(getpid(), SIGCHLD);
    return saw_end;
}

static bool has_descendants(const struct watch *watch)
{
    CLEANUP(proc_list_free) struct proc_list list;
    list_alive(watch, &list);
    return list.processes.count;
}

static void serve(struct watch *watch)
{
    for (bool is_over = false; !is_over;) {
        struct pollfd inputs[] = {{.fd = watch->relay.fd, .events = POLLIN},
                                  {.fd = watch->relay.witness.fd, .events = POLLIN}};
        poll(inputs, LENGTH_OF(inputs), resumed_calls_expire(&watch->stops.resumed));
        if (!inputs[0].revents && inputs[1].revents)
            witness_listen(&watch->relay.witness);
        relay_signals(watch);
        bool saw_end = serve_tracees(watch);
        is_over = watch->has_ended && (!watch->waits || (saw_end && !has_descendants(watch)));
    }
}

enum grapnel_status crash_watch_run(const struct crash_watch_options *options, struct crash_watch_end *end,
                                    struct grapnel_error *error)
{
    *end = (struct crash_watch_end){0};
    const char *name = options->command[0];
    char path[PATH_MAX];
    enum program_kind kind = PROGRAM_UNKNOWN;
    TRY(command_resolve(name, path, &kind, error));
    if (kind == PROGRAM_PRIVILEGED && geteuid() != 0)
        return FAIL(error, GRAPNEL_UNSUPPORTED, "cannot watch ", name,
                    ": it is setuid, setgid or has capabilities, which it would lose under ptrace\n",
                    "run grapnel as root");
    CLEANUP(watch_close)
    struct watch watch = {
        .options = options, .stops.options = options, .channel = -1, .waits = options->waits_for_descendants};
    TRY(signal_relay_open(&watch.relay, error));
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    TRY(start(&watch, path, error));
    serve(&watch);
    int number = 0;
    if (recv(watch.channel, &number, sizeof number, MSG_DONTWAIT) == sizeof number)
        return command_exec_failed(name, number, error);
    *end = (struct crash_watch_end){.pid = watch.pid, .wait_status = watch.wait_status};
    list_alive(&watch, &end->alive);
    return GRAPNEL_OK;
}
