/* Prints where the loader bound some names that several modules have, and waits. With an argument, faults and aborts
 * in the handler. Built with -DLIBRARY, it is a library that interposes one of libc's functions. */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef LIBRARY
int rand(void)
{
    return 4;
}
#else
__thread int own_of_thread;

void shell_names(int signal);

/* Has the program's name, and ends with a call. */
void shell_names(int signal)
{
    (void)signal;
    abort();
}

int main(int count, char **arguments)
{
    (void)arguments;
    if (count > 1) {
        signal(SIGSEGV, shell_names);
        raise(SIGSEGV);
    }
    printf("optind %p\nshell_names %p\n", (void *)&optind, (void *)shell_names);
    const char *names[] = {"environ", "rand", "clock_gettime", "pthread_cond_init", "realpath"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        printf("%s %p\n", names[i], dlsym(RTLD_DEFAULT, names[i]));
    fclose(stdout);
    return pause();
}
#endif
