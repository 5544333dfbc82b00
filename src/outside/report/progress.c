#include "outside/report/progress.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#define WIPE_LINE "\r\033[K"

static struct {
    bool is_allowed, is_shown;
    const char *_Atomic work;
    pthread_t drawer;
    sem_t end;
} progress;

void progress_allow(void)
{
    const char *terminal = getenv("TERM");
    progress.is_allowed = isatty(STDERR_FILENO) && !(terminal && !strcmp(terminal, "dumb"));
}

/* A line's width of blanks wraps only if the program has left a part of a line there. */
static void start_fresh_line(void)
{
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    dprintf(STDERR_FILENO, "%*s", size.ws_col, "");
}

/* On a thread of its own, since most long work is one call of a library. */
static void *draw(void *unused)
{
    struct timespec next;
    clock_gettime(CLOCK_MONOTONIC, &next);
    bool has_drawn = false;
    for (unsigned seconds = 1; next.tv_sec++, sem_clockwait(&progress.end, CLOCK_MONOTONIC, &next) != 0; seconds++) {
        if (tcgetpgrp(STDERR_FILENO) != getpgrp())
            continue;
        if (!has_drawn)
            start_fresh_line();
        has_drawn |= dprintf(STDERR_FILENO, WIPE_LINE "grapnel: %s, %u s ", progress.work, seconds) > 0;
    }
    if (has_drawn)
        dprintf(STDERR_FILENO, WIPE_LINE);
    return unused;
}

void progress_show(const char *work)
{
    if (!progress.is_allowed)
        return;
    progress.work = work;
    if (progress.is_shown)
        return;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sem_init(&progress.end, 0, 0);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    progress.is_shown = pthread_create(&progress.drawer, NULL, draw, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void progress_hide(void)
{
    if (!progress.is_shown)
        return;
    sem_post(&progress.end);
    pthread_join(progress.drawer, NULL);
    progress.is_shown = false;
}
