/* A preload library whose `value` adds 1000 to what the original gives. */
#include <dlfcn.h>
#include <stddef.h>

#ifndef OVERRIDE_IS
#define OVERRIDE_IS
#endif

OVERRIDE_IS int value(int number);

#if defined(BY_SECOND_NAME)
int second_name(int number);
#define NEXT second_name
#elif defined(BY_HANDLE)
#define NEXT (int (*)(int)) dlsym(dlopen("liboverridden.so", RTLD_NOW), "value")
#else
#define NEXT (int (*)(int)) dlsym(RTLD_NEXT, "value")
#endif

int value(int number)
{
    int (*next)(int) = NEXT;
    return 1000 + (next ? next(number) : -500);
}

#ifdef WITH_HELPER
/* Exported by the way. The program has a function of this name too. */
int helper(void);
int helper(void)
{
    return 7;
}

__attribute__((constructor)) static void start(void)
{
    static volatile int sink;
    sink += helper();
}
#endif

#ifdef NEEDS_MISSING
int missing(void);
__attribute__((constructor)) static void use_missing(void)
{
    missing();
}
#endif
