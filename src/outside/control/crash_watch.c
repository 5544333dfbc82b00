#include "outside/control/crash_watch.h"

#include "core/base/error.h"
#include "outside/control/command.h"
#include "outside/control/family.h"
#include "outside/control/launch.h"
#include "outside/control/traced_stop.h"
#include "outside/support/files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct watch {
    const struct crash_watch_options *options;
    struct traced_stops stops;
    struct family family;
    int channel; /* says "go" to the child, and brings back why its exec failed */
};

static void watch_close(struct watch *watch)
{
    traced_stops_close(&watch->stops);
    family_close(&watch->family);
    close_at(&watch->channel);
}

static _Noreturn void become_program(const struct watch *watch, const char *path, int channel)
{
    int number = 0;
    if (read(channel, &number, 1) == 1) {
        signal_relay_restore(&watch->family.relay);
        number = command_exec(path, watch->options->command, environ);
    }
    _exit(send(channel, &number, sizeof number, MSG_NOSIGNAL) < 0);
}

static enum grapnel_status start(struct watch *watch, const char *path, struct grapnel_error *error)
{
    const long following = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC |
                           PTRACE_O_TRACEEXIT | PTRACE_O_TRACESYSGOOD;
    const char *name = watch->options->command[0];
    int ends[2] = {-1, -1};
    watch->family.pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (watch->family.pid == 0) {
        close(ends[0]);
        become_program(watch, path, ends[1]);
    }
    close_at(&ends[1]);
    watch->channel = ends[0];
    if (watch->family.pid < 0)
        return FAIL(error, GRAPNEL_SYSTEM_ERROR, "cannot start ", name, ": ", strerror(errno), "\n",
                    "check ulimit -a and pids.max");
    if (ptrace(PTRACE_SEIZE, watch->family.pid, NULL, following) != 0 || send(watch->channel, "", 1, MSG_NOSIGNAL) != 1)
        return FAIL(
            error, GRAPNEL_UNSUPPORTED, "cannot watch ", name, ": ptrace is refused\n",
            "check kernel.yama.ptrace_scope, the seccomp profile, and that grapnel is under no debugger or emulator");
    launch_drop_inherited_descriptors();
    return GRAPNEL_OK;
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
        if (stop || !WIFSTOPPED(status))
            family_note(&watch->family, tid, stop ? W_STOPCODE(stop) : status);
    }
    if (served == MOST_IN_A_ROW)
        kill(getpid(), SIGCHLD);
    return saw_end;
}

static void serve(struct watch *watch)
{
    struct family *family = &watch->family;
    for (bool is_done = false; !is_done;) {
        family_poll(family, NULL, 0, resumed_calls_expire(&watch->stops.resumed));
        /* Looking for descendants reads /proc, which is too slow for every stop. */
        is_done = (serve_tracees(watch) || !family->waits_for_descendants) && family_is_done(family);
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
    struct watch watch = {.options = options, .stops.options = options, .channel = -1};
    TRY(family_open(&watch.family, options->waits_for_descendants, error));
    watch.family.is_traced = true;
    TRY(start(&watch, path, error));
    serve(&watch);
    int number = 0;
    if (recv(watch.channel, &number, sizeof number, MSG_DONTWAIT) == sizeof number)
        return command_exec_failed(name, number, error);
    *end = (struct crash_watch_end){.pid = watch.family.pid, .wait_status = watch.family.wait_status};
    family_list_alive(&watch.family, &end->alive);
    return GRAPNEL_OK;
}
