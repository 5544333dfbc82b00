/* A service with a leak, a fixed pool and churn, which runs until its input ends.
 * Arguments: leaked threads a second, then the most that it leaks; then "bare" for two threads that libc did not make.
 * BURST in the environment leaks that many more at the start. */
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define OPAQUE __attribute__((noinline))

enum {
    POOL_SIZE = 4,
    TICK_MS = 10,
    BARE_STACK_SIZE = 1 << 16
};

static volatile int calls;

static OPAQUE void wait_for_work(void)
{
    while (pause())
        calls++;
}

static OPAQUE void *pool_worker(void *unused)
{
    wait_for_work();
    return unused;
}

static OPAQUE void *serve_client(void *unused)
{
    poll(NULL, 0, -1);
    return unused;
}

static OPAQUE void *short_job(void *unused)
{
    return unused;
}

static OPAQUE pthread_t start(void *(*routine)(void *), const char *name)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, routine, NULL) != 0)
        exit(3);
    pthread_setname_np(thread, name);
    return thread;
}

static OPAQUE void start_pool(void)
{
    for (volatile int i = 0; i < POOL_SIZE; i++)
        start(pool_worker, "pool");
}

static OPAQUE void accept_client(void)
{
    const char *name = getenv("CLIENT_NAME");
    pthread_detach(start(serve_client, name ? name : "client"));
    calls++;
}

static OPAQUE void run_job(void)
{
    pthread_join(start(short_job, "job"), NULL);
    calls++;
}

static int bare_thread(void *unused)
{
    (void)unused;
    return (int)syscall(SYS_ppoll, NULL, 0, NULL, NULL, 0);
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int count, char **arguments)
{
    static _Alignas(16) char stacks[2][BARE_STACK_SIZE];
    if (count < 3)
        return 2;
    double rate = strtod(arguments[1], NULL);
    long most = strtol(arguments[2], NULL, 10);
    for (int i = 0; count > 3 && i < 2; i++)
        clone(bare_thread, stacks[i] + BARE_STACK_SIZE,
              CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD, NULL);
    start_pool();
    double started = seconds();
    const char *burst = getenv("BURST");
    long leaked = burst ? -strtol(burst, NULL, 10) : 0;
    for (int round = 0; !round || poll(&(struct pollfd){.events = POLLIN}, 1, TICK_MS) == 0; round++) {
        for (; leaked < most && (double)leaked < rate * (seconds() - started + 1e-3); leaked++)
            accept_client();
        run_job();
        if (!round && (puts("ready") < 0 || fflush(stdout)))
            return 2;
    }
    return 0;
}
