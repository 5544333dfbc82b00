#include "cli/target_signals.h"

#include "core/base/macros.h"

#include <signal.h>
#include <stddef.h>
#include <sys/signalfd.h>

static sigset_t held_signals;

int target_signals_hold(void)
{
    const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
    sigemptyset(&held_signals);
    for (size_t i = 0; i < LENGTH_OF(signals); i++)
        sigaddset(&held_signals, signals[i]);
    int fd = signalfd(-1, &held_signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (fd >= 0)
        sigprocmask(SIG_BLOCK, &held_signals, NULL);
    return fd;
}

void target_signals_release(void)
{
    sigprocmask(SIG_UNBLOCK, &held_signals, NULL);
}
