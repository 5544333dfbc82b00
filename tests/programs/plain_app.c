/* Gives every command something to say: it leaves a thread running, prints its pid, and then ends, crashes, or waits
 * for the end of stdin. Built with -DLIBRARY, it overrides a function that the program calls. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#ifdef LIBRARY
int rand(void)
{
    return 4;
}
#else
static void *stay(void *unused)
{
    for (;;)
        pause();
    return unused;
}

int main(int count, char **arguments)
{
    pthread_t thread;
    char byte = 0;
    pthread_create(&thread, NULL, stay, NULL); /* line: create */
    printf("%d\n", getpid());
    fflush(stdout);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    if (count > 1 && !strcmp(arguments[1], "crash"))
        raise(SIGABRT);                            /* line: abort */
    if (count > 1 && read(STDIN_FILENO, &byte, 1)) /* line: wait */
        return 1;
    return rand() < 0; // NOLINT(cert-msc30-c,cert-msc50-cpp)
}
#endif
