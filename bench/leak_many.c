/* leak_many COUNT SITES: leaves COUNT threads unjoined, spread over SITES distinct stacks.
 * Prints the monotonic clock as it exits, so that the report alone can be timed. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static pthread_attr_t attributes;
static atomic_long finished;

static void *nothing(void *unused)
{
    finished++;
    return unused;
}

/* Each bit of `path` picks one of two calls. */
__attribute__((noinline)) static void descend(long path)
{
    pthread_t thread;
    if (path == 1) {
        if (pthread_create(&thread, &attributes, nothing, NULL) != 0)
            abort();
    } else if (path % 2) {
        descend(path / 2);
        __asm__ volatile("nop");
    } else {
        descend(path / 2);
        __asm__ volatile("nop; nop");
    }
}

int main(int argument_count, char **arguments)
{
    if (argument_count != 3)
        return 2;
    long count = strtol(arguments[1], NULL, 10);
    long sites = strtol(arguments[2], NULL, 10);
    /* With no guard pages the stacks' mappings merge, and vm.max_map_count is not reached. */
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 64 << 10);
    pthread_attr_setguardsize(&attributes, 0);
    for (long i = 0; i < count; i++)
        descend(1 + i % sites);
    while (finished < count)
        sched_yield();

    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    printf("%ld.%09ld\n", time.tv_sec, time.tv_nsec);
    return 0;
}
