/* What the test programs share. Each is a table of scenarios, of which its first argument picks one. */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define SCENARIO(name)                                                                                                 \
    {                                                                                                                  \
#name, name                                                                                                    \
    }

/* Also keeps a call from becoming a tail call. */
#define MUST(condition) must(condition, #condition, __LINE__)

struct scenario {
    const char *name;
    void (*run)(void);
};

/* The arguments after the scenario's name. */
static char **scenario_arguments;

static inline void must(int holds, const char *condition, int line)
{
    if (holds)
        return;
    fprintf(stderr, "line %d: not true: %s\n", line, condition);
    _exit(99);
}

static inline int run_scenario(char **arguments, const struct scenario *scenarios)
{
    for (; arguments[1] && scenarios->name; scenarios++) {
        if (strcmp(arguments[1], scenarios->name) != 0)
            continue;
        scenario_arguments = arguments + 2;
        scenarios->run();
        return 0;
    }
    return 98;
}

static inline void *finish(void *value)
{
    return value;
}

static inline void *stay(void *unused)
{
    for (;;)
        pause();
    return unused;
}

/* Without joining: a thread's clock goes when the thread has. */
static inline void await_finish(pthread_t thread)
{
    for (clockid_t clock; pthread_getcpuclockid(thread, &clock) == 0;)
        sched_yield();
}

/* Until the process has `count` threads, the main one included. */
static inline void await_thread_count(int count)
{
    count += getenv("GRAPNEL_EMULATED_CPU") != NULL; /* qemu-user has one of its own */
    for (int found = 0; found != count; sched_yield()) {
        char line[256];
        FILE *status = fopen("/proc/self/status", "re");
        while (fgets(line, sizeof line, status))
            if (strncmp(line, "Threads:", 8) == 0)
                found = (int)strtol(line + 8, NULL, 10);
        fclose(status);
    }
}

static inline void leave_unjoined(int count)
{
    for (pthread_t thread; count > 0; count--) {
        MUST(pthread_create(&thread, NULL, finish, NULL) == 0);
        await_finish(thread);
    }
}

static inline void leave_running(int count)
{
    for (pthread_t thread; count > 0; count--)
        MUST(pthread_create(&thread, NULL, stay, NULL) == 0);
}

static inline void create_and_join(long count)
{
    for (pthread_t thread; count > 0; count--)
        MUST(pthread_create(&thread, NULL, finish, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static inline int status_of(pid_t child)
{
    int status = 0;
    MUST(waitpid(child, &status, 0) == child);
    return status;
}

/* Tells the test that it has come this far, and waits for a line or the end of stdin. */
static inline void await_test(void)
{
    puts("ready");
    fflush(stdout);
    for (char byte = 0; byte != '\n';) {
        ssize_t count = read(STDIN_FILENO, &byte, 1);
        if (count == 0 || (count < 0 && errno != EINTR))
            return;
    }
}
