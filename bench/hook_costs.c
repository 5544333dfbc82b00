/* hook_costs call direct|import|entry       nanoseconds a call of target()
 * hook_costs install COUNT NAMES LIBRARY... milliseconds to hook the first COUNT names of the file NAMES
 * hook_costs patch COUNT NAMES LIBRARY...   the same for entry hooks, each of which is also asked about and removed
 * hook_costs write COUNT NAMES LIBRARY...   the least that any patcher does: unseal, write and seal, twice for each
 * hook_costs load direct|import|callers LIBRARY...   microseconds to load and unload the first library
 * The libraries are loaded first. */
#include "clock.h"

#include <grapnel/hook.h>

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    CALLS = 50000000,
    LOADS = 2000,
    MAX_HOOKS = 10000
};

int target(int value);

static int (*next)(int);

static int replacement(int value)
{
    return next(value) + 1;
}

static struct grapnel_hook_group *group;
static unsigned flags;

static void install(const struct grapnel_hook *hooks, size_t count)
{
    struct grapnel_error error;
    if (grapnel_hook_install(hooks, count, &group, &error) != GRAPNEL_OK)
        exit(puts(error.message));
}

static void hook_target(const char *kind)
{
    struct grapnel_hook hook =
        GRAPNEL_HOOK("target", replacement, &next, .callers = strcmp(kind, "callers") ? NULL : "*",
                     .flags = strcmp(kind, "entry") ? 0 : GRAPNEL_HOOK_ENTRY);
    if (strcmp(kind, "direct") != 0)
        install(&hook, 1);
}

static void load_all(char **paths)
{
    for (; *paths; paths++)
        if (!dlopen(*paths, RTLD_NOW))
            exit(puts(dlerror()));
}

static double time_calls(char **arguments)
{
    hook_target(arguments[0]);
    double start = now();
    for (int i = 0; i < CALLS; i++)
        target(i);
    return (now() - start) / (double)CALLS;
}

static double time_install(char **arguments)
{
    static struct grapnel_hook hooks[MAX_HOOKS];
    static char names[MAX_HOOKS][128];
    static int (*nexts[MAX_HOOKS])(int);
    load_all(arguments + 2);
    size_t count = strtoul(arguments[0], NULL, 10);
    FILE *list = fopen(arguments[1], "re");
    for (size_t i = 0; i < count && fscanf(list, "%127s", names[i]) == 1; i++) {
        hooks[i] = (struct grapnel_hook)GRAPNEL_HOOK(names[i], replacement, &nexts[i], .flags = flags);
        nexts[i] = NULL; /* so that its page fault is not timed */
    }
    fclose(list);
    double start = now();
    install(hooks, count);
    for (size_t i = 0, modules = 0; flags && i < count; i++)
        grapnel_hook_coverage(group, i, NULL, 0, &modules, NULL);
    if (flags)
        grapnel_hook_remove(group, NULL);
    return (now() - start) / 1e6;
}

static double time_writes(char **arguments)
{
    void *library = dlopen(arguments[2], RTLD_NOW);
    FILE *list = fopen(arguments[1], "re");
    char name[128];
    double start = now();
    for (size_t left = strtoul(arguments[0], NULL, 10); left && fscanf(list, "%127s", name) == 1; left--) {
        volatile char *code = dlsym(library, name);
        char *page = (char *)code - (size_t)code % (size_t)getpagesize();
        for (int round = 0; round < 2; round++) {
            if (mprotect(page, 1, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
                exit(1);
            *code = *code;
            mprotect(page, 1, PROT_READ | PROT_EXEC);
        }
    }
    fclose(list);
    return (now() - start) / 1e6;
}

static double time_loads(char **arguments)
{
    load_all(arguments + 2);
    hook_target(arguments[0]);
    double start = now();
    for (int i = 0; i < LOADS; i++)
        dlclose(dlopen(arguments[1], RTLD_NOW));
    return (now() - start) / (double)LOADS / 1e3;
}

int main(int count, char **arguments)
{
    if (count < 3)
        return 2;
    flags = strcmp(arguments[1], "patch") ? 0 : GRAPNEL_HOOK_ENTRY;
    double (*measure)(char **) = !strcmp(arguments[1], "call")    ? time_calls
                                 : !strcmp(arguments[1], "load")  ? time_loads
                                 : !strcmp(arguments[1], "write") ? time_writes
                                                                  : time_install;
    printf("%f\n", measure(arguments + 2));
    fflush(stdout);
    _Exit(0); /* a library's destructor might call a hooked function, whose replacement is of the wrong type */
}
