#include "outside/control/signal_relay.h"

#include "core/base/error.h"
#include "outside/support/files.h"
#include "outside/target/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* systemd, for one, signals a service's main process first and the others right after. */
enum {
    ONE_BY_ONE_PATIENCE_MS = 25
};

enum grapnel_status signal_relay_open(struct signal_relay *relay, struct grapnel_error *error)
{
    *relay = (struct signal_relay){.witness.fd = -1};
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &relay->original_mask);
    /* Ignored, it would take the program's exit status with it. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &relay->original_child_action);
    relay->fd = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
    if (relay->fd < 0)
        return FAIL(error, GRAPNEL_SYSTEM_ERROR, "cannot watch for signals: ", strerror(errno));
    return witness_start(&relay->witness, error);
}

void signal_relay_restore(const struct signal_relay *relay)
{
    sigaction(SIGCHLD, &relay->original_child_action, NULL);
    sigprocmask(SIG_SETMASK, &relay->original_mask, NULL);
}

static bool is_job_stop(int signal)
{
    return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

static sigset_t only(int signal)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    return set;
}

static bool went_to_group(struct signal_relay *relay, const struct signalfd_siginfo *info)
{
    int signal = (int)info->ssi_signo;
    struct witness_message message = {info->ssi_signo, info->ssi_pid};
    bool merges = signal < SIGRTMIN;
    int seen = witness_take(&relay->witness, message, merges ? ONE_BY_ONE_PATIENCE_MS : 0);
    if (seen < 0) /* what a terminal sends goes to the group */
        return info->ssi_code == SI_KERNEL;
    /* In a burst, either of us may have merged two that the other got apart. */
    sigset_t same = only(signal);
    while (
        seen && merges &&
        (sigtimedwait(&same, NULL, &(struct timespec){0}) == signal || witness_take(&relay->witness, message, 0) > 0))
        continue;
    return seen;
}

bool signal_relay_next(struct signal_relay *relay, struct relayed_signal *signal)
{
    struct signalfd_siginfo *info = &signal->info;
    while (read(relay->fd, info, sizeof *info) == sizeof *info) {
        bool is_news_of_child = info->ssi_signo == SIGCHLD && info->ssi_code > 0;
        bool is_from_own_write = info->ssi_code == SI_USER && info->ssi_pid == (uint32_t)getpid();
        bool is_wake_up =
            info->ssi_signo == SIGCONT && relay->witness.pid && info->ssi_pid == (uint32_t)relay->witness.pid;
        if (is_news_of_child || is_from_own_write || is_wake_up)
            continue;
        signal->went_to_group = went_to_group(relay, info);
        if (is_job_stop((int)info->ssi_signo) || info->ssi_signo == SIGCONT)
            relay->was_told_to_stop = info->ssi_signo != SIGCONT;
        return true;
    }
    return false;
}

/* A server may tell its parent that it is ready. Ours gets the word if it is listening for it. */
static void pass_upward(int number)
{
    AUTO_FREE char *status = file_read("/proc/%d/status", getppid());
    if (proc_has_signal(status, "SigCgt:", number) || proc_has_signal(status, "SigBlk:", number))
        kill(getppid(), number);
}

void signal_relay_pass(const struct relayed_signal *signal, int pid)
{
    if (signal->went_to_group && getpgid(pid) == getpgrp())
        return;
    int number = (int)signal->info.ssi_signo;
    if (signal->info.ssi_pid == (uint32_t)pid)
        pass_upward(number);
    else if (signal->info.ssi_code == SI_QUEUE)
        sigqueue(pid, number, (union sigval){.sival_ptr = (void *)signal->info.ssi_ptr});
    else
        kill(pid, number);
}

static bool is_in_foreground(void)
{
    AUTO_CLOSE int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return terminal >= 0 && tcgetpgrp(terminal) == getpgrp();
}

void signal_relay_follow_stop(struct signal_relay *relay, int pid, int signal)
{
    if (!relay->was_told_to_stop && !(pid && is_in_foreground()))
        return;
    relay->was_told_to_stop = false;
    witness_watch(&relay->witness, pid);
    sigset_t stop = only(signal);
    raise(signal);
    pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
    pthread_sigmask(SIG_BLOCK, &stop, NULL);
    witness_watch(&relay->witness, 0);
}

void signal_relay_close(struct signal_relay *relay)
{
    witness_stop(&relay->witness);
    close_at(&relay->fd);
}
