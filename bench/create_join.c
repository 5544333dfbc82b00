/* create_join COUNT DEPTH CREATORS: each creator creates and joins COUNT threads, from DEPTH frames down.
 * Prints the nanoseconds that one create and join took. */
#include "clock.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_CREATORS = 64
};

static long count, depth;

static void *nothing(void *unused)
{
    return unused;
}

__attribute__((noinline)) static void descend(long levels)
{
    pthread_t thread;
    if (levels > 1)
        descend(levels - 1);
    else if (pthread_create(&thread, NULL, nothing, NULL) != 0 || pthread_join(thread, NULL) != 0)
        abort();
    __asm__ volatile(""); /* keeps the frame */
}

static void *creator(void *unused)
{
    for (long i = 0; i < count; i++)
        descend(depth);
    return unused;
}

int main(int argument_count, char **arguments)
{
    if (argument_count != 4)
        return 2;
    count = strtol(arguments[1], NULL, 10);
    depth = strtol(arguments[2], NULL, 10);
    long creators = strtol(arguments[3], NULL, 10);
    if (creators < 1 || creators > MAX_CREATORS)
        return 2;

    pthread_t others[MAX_CREATORS];
    double start = now();
    for (long i = 1; i < creators; i++)
        pthread_create(&others[i], NULL, creator, NULL);
    creator(NULL);
    for (long i = 1; i < creators; i++)
        pthread_join(others[i], NULL);
    printf("%.0f\n", (now() - start) / (double)(count * creators));
    return 0;
}
