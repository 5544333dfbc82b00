/* Two threads each print their tid, which they also keep in `own`, and where their `own` and `errno` are. Built with
 * -DLIBRARY, it is the library that the program loads. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#ifdef LIBRARY
__thread int late;
#else
__thread char before[40] = "so that the next one is not first";
__thread long own;

static void *tell(void *unused)
{
    own = gettid();
    dprintf(STDOUT_FILENO, "%ld %p %p\n", own, (void *)&own, (void *)&errno);
    getchar();
    return unused;
}

int main(int count, char **arguments)
{
    pthread_t thread;
    if (count < 2 || !dlopen(arguments[1], RTLD_NOW) || pthread_create(&thread, NULL, tell, NULL))
        return 1;
    return tell(NULL) != NULL;
}
#endif
