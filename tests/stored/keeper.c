/* The files beside this one were recorded from it, by the release that each is named for. Change none of them. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static void *linger(void *unused)
{
    pause();
    return unused;
}

static void start_one(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, linger, NULL) != 0)
        abort();
}

static int count_down(int from)
{
    return from ? 1 + count_down(from - 1) : 0;
}

int main(int argument_count, char **arguments)
{
    for (long left = argument_count > 1 ? strtol(arguments[1], NULL, 10) : 0; left > 0; left--)
        start_one();
    return count_down(9) != 9;
}
