/* Runs in a guest: the main thread waits in pause, and the thread "reader" in a read from a pipe. */
#include <pthread.h>
#include <unistd.h>

static void *read_forever(void *unused)
{
    int ends[2];
    char byte;
    pthread_setname_np(pthread_self(), "reader");
    return pipe(ends) == 0 && read(ends[0], &byte, 1) == 1 ? unused : NULL;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, read_forever, NULL);
    return pause();
}
