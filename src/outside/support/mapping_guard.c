#include "outside/support/mapping_guard.h"

#include "core/base/macros.h"
#include "core/base/system.h"

#include <sys/mman.h>
#include <unistd.h>

static volatile sig_atomic_t faults;
static uintptr_t page_size;
static siginfo_t sent; /* by a process, and so meant for the program; its number is 0 if none was */

static void on_bus_error(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (info->si_code <= SI_USER)
        sent = *info;
    else if (info->si_code == BUS_ADRERR && system_map((uintptr_t)info->si_addr & -page_size, page_size, PROT_READ,
                                                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1))
        faults++;
    else
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
}

void mapping_guard_begin(struct mapping_guard *guard)
{
    *guard = (struct mapping_guard){.faults = faults};
    page_size = (uintptr_t)getpagesize();
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, SIGBUS);
    sigfillset(&guard->mask);
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO | SA_RESTART},
              &guard->action);
    pthread_sigmask(SIG_UNBLOCK, &only, &guard->mask);
}

bool mapping_guard_end(const struct mapping_guard *guard)
{
    pthread_sigmask(SIG_SETMASK, &guard->mask, NULL);
    sigaction(SIGBUS, &guard->action, NULL);
    if (sent.si_signo) {
        siginfo_t again = sent;
        sent.si_signo = 0;
        SYSCALL(rt_sigqueueinfo, getpid(), SIGBUS, &again);
    }
    return faults == guard->faults;
}
