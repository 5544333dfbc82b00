/* Usage: many_threads COUNT [DEPTH]. COUNT threads wait in four ways, at several depths, until stdin ends.
 * With DEPTH, one more spins under that many KiB of stack, and answers each line with the longest time, in ns, for
 * which it was off its CPU since the last. */
#include "clock.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static _Atomic long started;
static _Atomic long longest_gap;

static NOINLINE long wait_for_ever(long way)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    static _Atomic int events = -1;
    if (events < 0)
        events = epoll_create1(0);
    started++;
    while (started && way == 0)
        sleep(1000);
    while (started && way == 1)
        poll(NULL, 0, -1);
    while (started && way == 2)
        epoll_wait(events, &(struct epoll_event){0}, 1, -1);
    pthread_mutex_lock(&mutex);
    while (started)
        pthread_cond_wait(&never, &mutex);
    return way;
}

static NOINLINE long descend(long depth, long way)
{
    volatile long kept = depth ? descend(depth - 1, way) : wait_for_ever(way);
    return kept;
}

static void *waiter(void *number)
{
    return (void *)descend((long)number % 7, (long)number % 4);
}

static NOINLINE void spin(long kibibytes)
{
    volatile char used[1000];
    used[0] = 0;
    if (kibibytes)
        spin(kibibytes - 1);
    started++;
    for (long last = (long)now(), next; !used[0]; last = next)
        if ((next = (long)now()) - last > longest_gap)
            longest_gap = next - last;
}

static void *spinner(void *kibibytes)
{
    spin((long)kibibytes);
    return NULL;
}

int main(int count, char **arguments)
{
    long threads = count > 1 ? strtol(arguments[1], NULL, 10) - 1 : 0;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 64 << 10);
    pthread_t thread;
    for (long i = 0; i < threads; i++)
        if (pthread_create(&thread, &small, waiter, (void *)i) != 0)
            return 1;
    if (count > 2 && pthread_create(&thread, NULL, spinner, (void *)strtol(arguments[2], NULL, 10)) == 0)
        threads++;
    while (started < threads)
        sched_yield();
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("ready");
    for (char line[16]; fgets(line, sizeof line, stdin);)
        printf("%ld\n", atomic_exchange(&longest_gap, 0));
    return 0;
}
