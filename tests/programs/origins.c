/* Threads that the program does not start by calling pthread_create itself. */
#include "scenario.h"

#include <aio.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <time.h>

static sem_t fired;

static void on_timer(union sigval unused)
{
    (void)unused;
    sem_post(&fired);
}

/* libc's helper, which stays, and one thread for the expiry. */
static void timer(void)
{
    timer_t id;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_timer};
    sem_init(&fired, 0, 0);
    MUST(timer_create(CLOCK_MONOTONIC, &event, &id) == 0);
    MUST(timer_settime(id, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) == 0);
    sem_wait(&fired);
    timer_delete(id);
    await_thread_count(2);
}

static void stay_in_callback(union sigval unused)
{
    sem_post(&fired);
    stay(unused.sival_ptr);
}

/* libc's helper, and 3 threads that stay in the program's code. */
static void stuck_timers(void)
{
    int entered = 0;
    sem_init(&fired, 0, 0);
    for (int i = 0; i < 3; i++) {
        timer_t id;
        struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = stay_in_callback};
        MUST(timer_create(CLOCK_MONOTONIC, &event, &id) == 0);
        MUST(timer_settime(id, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) == 0);
    }
    while (sem_wait(&fired) == 0 && ++entered < 3)
        continue;
}

static void second_libc(void)
{
    void *library = dlmopen(LM_ID_NEWLM, scenario_arguments[0], RTLD_NOW);
    MUST(library != NULL);
    ((void (*)(void))dlsym(library, "plugin_entry"))();
}

/* libc's worker, blocked on a pipe. */
static void aio(void)
{
    static char byte;
    static struct aiocb request = {.aio_buf = &byte, .aio_nbytes = 1};
    int ends[2];
    MUST(pipe(ends) == 0);
    request.aio_fildes = ends[0];
    MUST(aio_read(&request) == 0);
}

/* The program's thread, though libc's routine. */
static void libc_routine(void)
{
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, (void *(*)(void *))(void (*)(void))pause, NULL) == 0);
}

/* Loads, calls and unloads each library in turn, from one place. Prints where each lay. */
static void plugins(void)
{
    for (char **path = scenario_arguments; *path; path++) {
        void *library = dlopen(*path, RTLD_NOW);
        MUST(library != NULL);
        void (*entry)(void) = (void (*)(void))dlsym(library, "plugin_entry");
        if (getenv("LEAVE_DIRECTORY"))
            MUST(chdir("/") == 0);
        entry();
        printf("%p\n", (void *)entry);
        dlclose(library);
    }
    await_test();
}

/* Loads the agent only after two threads have started. Joins one of them, and leaves 3 new ones unjoined. */
static void late_agent(void)
{
    pthread_t early[2];
    for (size_t i = 0; i < 2; i++)
        MUST(pthread_create(&early[i], NULL, stay, NULL) == 0);
    MUST(dlopen(getenv("AGENT"), RTLD_NOW) != NULL);
    MUST(pthread_setname_np(early[0], "unseen") == 0);
    MUST(pthread_cancel(early[0]) == 0 && pthread_join(early[0], NULL) == 0 && pthread_detach(early[1]) == 0);
    leave_unjoined(3);
}

static void nothing(void)
{
}

int main(int count, char **arguments)
{
    (void)count;
    static const struct scenario scenarios[] = {
        SCENARIO(timer),   SCENARIO(stuck_timers), SCENARIO(second_libc), SCENARIO(aio), SCENARIO(libc_routine),
        SCENARIO(plugins), SCENARIO(late_agent),   SCENARIO(nothing),     {0},
    };
    return run_scenario(arguments, scenarios);
}
