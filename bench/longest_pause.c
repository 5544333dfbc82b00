/* Usage: longest_pause IDLE-THREADS. Says "ready", spins until SIGTERM, and prints in milliseconds the longest time for
 * which it did not run. The idle threads wait where grapnel borrows no thread, so it is this one that is held. */
#include "clock.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static volatile sig_atomic_t is_over;
static pthread_mutex_t never_free = PTHREAD_MUTEX_INITIALIZER;

static void end(int number)
{
    is_over = number;
}

static void *idle(void *unused)
{
    pthread_mutex_lock(&never_free);
    return unused;
}

int main(int argument_count, char **arguments)
{
    signal(SIGTERM, end);
    pthread_mutex_lock(&never_free);
    pthread_t thread;
    for (long count = argument_count > 1 ? strtol(arguments[1], NULL, 10) : 0; count > 0; count--)
        pthread_create(&thread, NULL, idle, NULL);
    puts("ready");
    fflush(stdout);
    double longest = 0;
    for (double before = now(); !is_over;) {
        for (volatile int step = 0; step < 2000; step++)
            continue;
        double after = now();
        longest = after - before > longest ? after - before : longest;
        before = after;
    }
    printf("%f\n", longest / 1e6);
    return 0;
}
