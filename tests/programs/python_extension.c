/* A library that starts a thread when Python calls it. */
#include <pthread.h>
#include <unistd.h>

int start_native(void);

static void *native_worker(void *unused)
{
    pause();
    return unused;
}

int start_native(void)
{
    pthread_t thread;
    return pthread_create(&thread, NULL, native_worker, NULL) == 0;
}
