/* A user's own preload, which wraps pthread_create and its start routine as profilers do. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

struct start {
    void *(*routine)(void *);
    void *argument;
};

static void *wrapped_start(void *boxed)
{
    struct start start = *(struct start *)boxed;
    free(boxed);
    return start.routine(start.argument);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*routine)(void *), void *argument)
{
    __typeof__(&pthread_create) next = (__typeof__(next))dlsym(RTLD_NEXT, "pthread_create");
    struct start *start = malloc(sizeof *start);
    *start = (struct start){routine, argument};
    int result = next(thread, attributes, wrapped_start, start);
    if (program_invocation_short_name[0] != 'g') /* the preload is in grapnel too */
        puts("wrapped");
    return result;
}
