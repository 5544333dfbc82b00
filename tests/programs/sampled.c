/* Preloaded into a program, samples it from a profiling timer and holds each stack to libgcc's. Where libgcc has no
 * CFI and stops short, its frames must begin grapnel's. At exit it prints "SAMPLES WRONG COMPLETE" on stderr. */
#include <grapnel/unwind.h>

#include <errno.h>
#include <execinfo.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

enum {
    DEPTH = 512,
    OWN_FRAMES = 2 /* the handler and the trampoline */
};

static atomic_long samples, wrong, complete;

static void on_tick(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    (void)info;
    void *ours[DEPTH];
    void *theirs[OWN_FRAMES + DEPTH];
    enum grapnel_walk_end end;
    int saved = errno;
    size_t count = grapnel_backtrace_from(ours, DEPTH, context, &end);
    int after = errno;
    size_t their_count = (size_t)backtrace(theirs, OWN_FRAMES + DEPTH) - OWN_FRAMES;
    samples++;
    complete += end == GRAPNEL_WALK_COMPLETE;
    if (after != saved || count < their_count || memcmp(ours, theirs + OWN_FRAMES, their_count * sizeof *ours) != 0) {
        wrong++;
        backtrace_symbols_fd(ours, (int)count, STDERR_FILENO);
    }
    errno = saved;
}

__attribute__((constructor)) static void start(void)
{
    backtrace((void *[1]){0}, 1); /* glibc's first call is not signal-safe */
    sigaction(SIGPROF, &(struct sigaction){.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO | SA_RESTART}, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
}

__attribute__((destructor)) static void finish(void)
{
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
    fprintf(stderr, "%ld %ld %ld\n", samples, wrong, complete);
}
