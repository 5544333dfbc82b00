/* The program that is looked at while something fails. It checks each of its own calls, and prints what it computed.
 * "leak" leaves two threads, and runs itself as "child", which leaves one. "wait" and "crash" do so beside a thread.
 * With a number after it, "crash" or any other word only goes that many calls deep. */
#undef NDEBUG
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static sem_t started;

/* Through volatile pointers, so that each call stays one. */
__attribute__((noinline)) static int fibonacci(int n)
{
    int (*volatile again)(int) = fibonacci;
    volatile int result = n < 2 ? n : again(n - 1) + again(n - 2);
    return result;
}

__attribute__((noinline)) static void descend(long depth, bool crashes)
{
    void (*volatile again)(long, bool) = descend;
    if (depth > 1)
        again(depth - 1, crashes);
    else if (crashes)
        abort();
    again = NULL;
}

static void *linger(void *unused)
{
    sem_post(&started);
    for (;;)
        pause();
    return unused;
}

static inline __attribute__((always_inline)) void leak(void)
{
    pthread_t thread;
    errno = EDOM;
    assert(pthread_create(&thread, NULL, linger, NULL) == 0 && errno == EDOM);
    sem_wait(&started);
}

static void run_child(char *program)
{
    pid_t child = fork();
    if (child == 0) {
        leak();
        execl(program, program, "child", NULL);
        abort();
    }
    int status = 1;
    assert(waitpid(child, &status, 0) == child && status == 0);
}

int main(int count, char **arguments)
{
    if (count == 3) {
        descend(strtol(arguments[2], NULL, 10), !strcmp(arguments[1], "crash"));
        return 0;
    }
    assert(count == 2 && sem_init(&started, 0, 0) == 0);
    leak();
    if (!strcmp(arguments[1], "leak")) {
        assert(dlopen("libm.so.6", RTLD_NOW));
        leak();
        run_child(arguments[0]);
    }
    if (!strcmp(arguments[1], "crash"))
        abort();
    if (!strcmp(arguments[1], "wait")) {
        puts("ready");
        fflush(stdout);
        return getchar();
    }
    printf("%s: %d\n", arguments[1], fibonacci(5) + !getpgrp());
    return 0;
}
