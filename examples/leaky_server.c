/* A small server with two thread leaks. It serves a few requests of its own, and exits.
 *
 *     grapnel threads -- build/examples/leaky-server
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static sem_t done;

static void *flush_worker(void *unused)
{
    pthread_setname_np(pthread_self(), "flush");
    sem_post(&done);
    return unused;
}

static void *subscriber(void *unused)
{
    pthread_setname_np(pthread_self(), "subscriber");
    sem_post(&done);
    pause();
    return unused;
}

static void *lookup(void *unused)
{
    return unused;
}

/* Nobody joins this thread, so its stack stays after it has finished. */
static void flush_async(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, flush_worker, NULL) == 0)
        sem_wait(&done);
}

/* Nobody tells this thread when its client has gone. */
static void subscribe(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, subscriber, NULL) != 0)
        return;
    pthread_detach(thread);
    sem_wait(&done);
}

static void get(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, lookup, NULL) == 0)
        pthread_join(thread, NULL);
}

static void handle_request(const char *request)
{
    if (strcmp(request, "SET") == 0)
        flush_async();
    else if (strcmp(request, "SUBSCRIBE") == 0)
        subscribe();
    else
        get();
}

int main(void)
{
    static const char *const requests[] = {"SET", "SET", "SUBSCRIBE", "SET", "SUBSCRIBE", "GET", "GET", "GET", "GET"};
    size_t count = sizeof requests / sizeof *requests;
    sem_init(&done, 0, 0);
    for (size_t i = 0; i < count; i++)
        handle_request(requests[i]);
    printf("served %zu requests\n", count);
    return 0;
}
