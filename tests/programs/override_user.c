/* Prints what `value(1)` gives to each caller: 2 from the original, and 1002 through the override.
 * Each argument is a step: "app" and "library" call it, and the others load the file that follows them. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

typedef int function(int);

function value, through_library, second_name;

#ifdef OWN_VALUE
__attribute__((noinline, weak)) int value(int number)
{
    return number + getpid() / getpid();
}
#endif

#ifdef WITH_HELPER
int helper(void);
__attribute__((noinline, weak)) int helper(void)
{
    return getpid() / getpid();
}
#endif

static void call_loaded(void *library)
{
    if (!library)
        exit(puts(dlerror()));
    const int *at_start = dlsym(library, "at_start");
    printf("plugin %d\n", at_start ? *at_start : ((function *)dlsym(library, "through_library"))(1));
    dlclose(library);
}

static void call_linked(const char *step)
{
    (void)step;
#ifdef CALLS
    if (!strcmp(step, "app"))
        printf("app %d\n", CALLS(1));
#endif
#ifdef CALLS_LIBRARY
    if (!strcmp(step, "library"))
        printf("library %d\n", through_library(1));
#endif
#ifdef WITH_HELPER
    printf("helper %d\n", helper());
#endif
}

int main(int count, char **steps)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    for (char **step = steps + 1; step < steps + count; step++) {
        if (!strcmp(*step, "dlopen"))
            call_loaded(dlopen(*++step, RTLD_LAZY));
        else if (!strcmp(*step, "deepbind"))
            call_loaded(dlopen(*++step, RTLD_LAZY | RTLD_DEEPBIND));
        else if (!strcmp(*step, "dlmopen"))
            call_loaded(dlmopen(LM_ID_NEWLM, *++step, RTLD_LAZY));
        else if (!strcmp(*step, "handle"))
            printf("app %d\n", ((function *)dlsym(dlopen(*++step, RTLD_LAZY), "value"))(1)); /* line: handle */
        else if (!strcmp(*step, "default"))
            printf("app %i\n", ((function *)dlsym(RTLD_DEFAULT, "value"))(1)); /* differs, or gcc merges the two */
        else if (!strcmp(*step, "fork") && fork() > 0)
            return wait(NULL) < 0;
        else if (!strcmp(*step, "wait"))
            printf("ready\n"), getchar();
        else
            call_linked(*step);
    }
    return 0;
}
