/* Prints where its things are, and then waits in two threads. The main one echoes stdin. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

const char greeting[] = "hello, shell\n";
uint64_t words[3] = {0x1122334455667788, 2, 3};

int subject_echo(int descriptor, char *byte);

__attribute__((noinline)) int subject_echo(int descriptor, char *byte)
{
    return read(descriptor, byte, 1) == 1 && write(STDOUT_FILENO, byte, 1) == 1; /* line: echo */
}

static void *subject_wait(void *unused)
{
    pthread_setname_np(pthread_self(), "waiter");
    printf("%p %p %p %d\n", (void *)subject_echo, (const void *)greeting, (void *)words, gettid());
    fflush(stdout);
    pause();
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, subject_wait, NULL);
    for (char byte; subject_echo(STDIN_FILENO, &byte);)
        continue;
    return 0;
}
