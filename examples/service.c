/* A service with a leak, a pool and churn, which makes up its own load. It runs for that many seconds, or for a minute.
 *
 *     grapnel threads -o threads.html -- build/examples/service 10
 */
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    POOL_SIZE = 4,
    TICKS_PER_SECOND = 50,
    TICKS_PER_CLIENT = 5,
    TICKS_PER_UPLOAD = 15
};

static void *pool_worker(void *unused)
{
    pthread_setname_np(pthread_self(), "pool");
    pause();
    return unused;
}

/* It never notices that its client has gone. */
static void *serve_client(void *unused)
{
    pthread_setname_np(pthread_self(), "client");
    poll(NULL, 0, -1);
    return unused;
}

static void *upload_logs(void *unused)
{
    pthread_setname_np(pthread_self(), "upload");
    return unused;
}

static void *short_job(void *unused)
{
    return unused;
}

static void start_pool(void)
{
    pthread_t thread;
    for (int i = 0; i < POOL_SIZE; i++)
        if (pthread_create(&thread, NULL, pool_worker, NULL) == 0)
            pthread_detach(thread);
}

static void accept_client(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, serve_client, NULL) == 0)
        pthread_detach(thread);
}

/* Nobody joins this one. */
static void rotate_logs(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, upload_logs, NULL);
}

static void run_job(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, short_job, NULL) == 0)
        pthread_join(thread, NULL);
}

static void handle_events(long tick)
{
    if (tick % TICKS_PER_CLIENT == 0)
        accept_client();
    if (tick % TICKS_PER_UPLOAD == 0)
        rotate_logs();
    run_job();
}

int main(int count, char **arguments)
{
    long seconds = count > 1 ? strtol(arguments[1], NULL, 10) : 60;
    start_pool();
    for (long tick = 0; tick < seconds * TICKS_PER_SECOND; tick++) {
        handle_events(tick);
        usleep(1000000 / TICKS_PER_SECOND);
    }
    return 0;
}
