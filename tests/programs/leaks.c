/* Threads whose fates are known by construction. The tests find lines by their "line:" marks. */
#include "scenario.h"

#include <sys/prctl.h>
#include <threads.h>

static void *flush_worker(void *unused)
{
    pthread_setname_np(pthread_self(), "flush");
    return unused;
}

static inline __attribute__((always_inline)) void flush_async(void)
{
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, flush_worker, NULL) == 0); /* line: flush_async */
    await_finish(thread);
}

static NOINLINE void handle_request(void)
{
    flush_async(); /* line: handle_request */
}

static NOINLINE void start_listener(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    MUST(pthread_create(&thread, &attributes, stay, NULL) == 0); /* line: start_listener */
    MUST(pthread_setname_np(thread, "listener") == 0);
}

/* 3 unjoined and 2 running, of 9; at most 3 at once. */
static void mixed(void)
{
    for (volatile int i = 0; i < 3; i++)
        handle_request(); /* line: mixed */
    for (volatile int i = 0; i < 2; i++)
        start_listener();
    create_and_join(4);
}

static void *call_exit(void *unused)
{
    pthread_exit(unused);
}

/* 3 unjoined: by return, by pthread_exit and by cancellation. */
static void finishes(void)
{
    void *(*const routines[])(void *) = {finish, call_exit, stay};
    for (size_t i = 0; i < 3; i++) {
        pthread_t thread;
        MUST(pthread_create(&thread, NULL, routines[i], NULL) == 0);
        if (routines[i] == stay)
            pthread_cancel(thread);
        await_finish(thread);
    }
}

static void *detach_self(void *unused)
{
    MUST(pthread_detach(pthread_self()) == 0);
    return unused;
}

static void *bare_exit(void *unused)
{
    syscall(SYS_exit, 0);
    return unused;
}

static pthread_t start(void *(*routine)(void *), const pthread_attr_t *attributes)
{
    pthread_t thread;
    MUST(pthread_create(&thread, attributes, routine, NULL) == 0);
    return thread;
}

/* None left, of 9. */
static void posix_releases(void)
{
    const struct timespec far = {.tv_sec = 1L << 40};
    MUST(pthread_join(start(finish, NULL), NULL) == 0);
    MUST(pthread_timedjoin_np(start(finish, NULL), NULL, &far) == 0);
    for (pthread_t thread = start(finish, NULL); pthread_tryjoin_np(thread, NULL) != 0;)
        sched_yield();
    MUST(pthread_detach(start(finish, NULL)) == 0);
    pthread_t late = start(finish, NULL);
    await_finish(late);
    MUST(pthread_detach(late) == 0);
    start(detach_self, NULL);
    MUST(pthread_join(start(call_exit, NULL), NULL) == 0);
    MUST(pthread_clockjoin_np(start(finish, NULL), NULL, CLOCK_MONOTONIC, &far) == 0);

    pthread_attr_t detached;
    pthread_attr_init(&detached);
    pthread_attr_setdetachstate(&detached, PTHREAD_CREATE_DETACHED);
    start(finish, &detached);
    await_thread_count(1);
}

/* None left, of 2. */
static void odd_releases(void)
{
    MUST(pthread_join(start(bare_exit, NULL), NULL) == 0);
    pthread_attr_t detached;
    pthread_attr_init(&detached);
    pthread_attr_setdetachstate(&detached, PTHREAD_CREATE_DETACHED);
    MUST(pthread_setattr_default_np(&detached) == 0);
    start(finish, NULL);
    await_thread_count(1);
}

static int c11_worker(void *unused)
{
    (void)unused;
    return 42;
}

/* 1 unjoined, of 3. */
static void c11(void)
{
    thrd_t thread;
    int result = 0;
    MUST(thrd_create(&thread, c11_worker, NULL) == thrd_success && thrd_join(thread, &result) == thrd_success);
    MUST(result == 42);
    MUST(thrd_create(&thread, c11_worker, NULL) == thrd_success && thrd_detach(thread) == thrd_success);
    MUST(thrd_create(&thread, c11_worker, NULL) == thrd_success); /* line: c11 */
    await_thread_count(1);
}

static sem_t go;

static void *await_go(void *unused)
{
    sem_wait(&go);
    return unused;
}

static void *join_other(void *other)
{
    pthread_join(*(pthread_t *)other, NULL);
    return NULL;
}

/* 1 unjoined, of 2. */
static void failed_joins(void)
{
    sem_init(&go, 0, 0);
    pthread_t thread = start(await_go, NULL);
    const struct timespec past = {0};
    MUST(pthread_tryjoin_np(thread, NULL) == EBUSY);
    MUST(pthread_timedjoin_np(thread, NULL, &past) == ETIMEDOUT);
    MUST(pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &past) == ETIMEDOUT);
    pthread_t joiner;
    void *result = NULL;
    MUST(pthread_create(&joiner, NULL, join_other, &thread) == 0 && pthread_cancel(joiner) == 0);
    MUST(pthread_join(joiner, &result) == 0 && result == PTHREAD_CANCELED);
    sem_post(&go);
    await_finish(thread);
}

static void *rename_then_spawn(void *unused)
{
    pthread_setname_np(pthread_self(), "first");
    prctl(PR_SET_NAME, "by-prctl-and-far-too-long");
    leave_running(1);
    printf("%ld\n", syscall(SYS_gettid));
    return unused;
}

/* Prints the tid of the one that is left unjoined. */
static void names(void)
{
    await_finish(start(rename_then_spawn, NULL));
    MUST(pthread_setname_np(start(stay, NULL), scenario_arguments[0]) == 0);
}

static void stay_in_destructor(void *unused)
{
    sem_post(&go);
    stay(unused);
}

static void *set_key(void *key)
{
    pthread_setspecific(*(pthread_key_t *)key, key);
    return NULL;
}

/* 1 running. */
static void stuck_destructor(void)
{
    pthread_key_t key;
    pthread_t thread;
    sem_init(&go, 0, 0);
    MUST(pthread_key_create(&key, stay_in_destructor) == 0 && pthread_create(&thread, NULL, set_key, &key) == 0);
    sem_wait(&go);
}

/* 1 running, detached. */
static void detached_runner(void)
{
    MUST(pthread_detach(start(stay, NULL)) == 0);
}

static void *race(void *unused)
{
    static pthread_t shared_and_ignored;
    for (int i = 0; i < 2000; i++) {
        create_and_join(1);
        MUST(pthread_create(&shared_and_ignored, NULL, detach_self, NULL) == 0);
        MUST(pthread_detach(start(finish, NULL)) == 0);
    }
    leave_unjoined(5);
    return unused;
}

/* 20 unjoined, of 4 + 4 * 6005. */
static void racing_creators(void)
{
    pthread_t creators[4];
    for (size_t i = 0; i < 4; i++)
        creators[i] = start(race, NULL);
    for (size_t i = 0; i < 4; i++)
        pthread_join(creators[i], NULL);
    await_thread_count(1);
}

/* COUNT joined threads with a name each, three at a time; and one "keeper" that runs throughout. */
static void named_churn(void)
{
    sem_init(&go, 0, 0);
    MUST(pthread_setname_np(start(stay, NULL), "keeper") == 0);
    long count = strtol(scenario_arguments[0], NULL, 10);
    for (long i = 0; i < count; i += 3) {
        pthread_t threads[3];
        for (int k = 0; k < 3; k++) {
            char name[32];
            snprintf(name, sizeof name, "%s-%ld", k ? "job" : "other", i);
            MUST(pthread_setname_np(threads[k] = start(await_go, NULL), name) == 0);
        }
        for (int k = 0; k < 3; k++)
            sem_post(&go);
        for (int k = 0; k < 3; k++)
            pthread_join(threads[k], NULL);
    }
}

static NOINLINE void descend(int levels)
{
    if (levels)
        descend(levels - 1);
    else
        leave_unjoined(1);
    __asm__ volatile("");
}

static void deep(void)
{
    descend(1000);
}

int main(int count, char **arguments)
{
    (void)count;
    static const struct scenario scenarios[] = {
        SCENARIO(mixed),
        SCENARIO(finishes),
        SCENARIO(posix_releases),
        SCENARIO(odd_releases),
        SCENARIO(c11),
        SCENARIO(failed_joins),
        SCENARIO(names),
        SCENARIO(stuck_destructor),
        SCENARIO(detached_runner),
        SCENARIO(racing_creators),
        SCENARIO(named_churn),
        SCENARIO(deep),
        {0},
    };
    return run_scenario(arguments, scenarios);
}
