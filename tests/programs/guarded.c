/* A library whose pages have BTI, and whose functions sign their return addresses; and with MAIN, a program that calls
 * it only through pointers. For AArch64. */
#include <grapnel/hook.h>

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int leaf(int value);
int signing(int value);
int unmarked(int value);

#ifndef MAIN
int leaf(int value)
{
    return value + 1;
}

int signing(int value)
{
    return leaf(value) * 2;
}

__asm__(".globl unmarked; .type unmarked, %function; unmarked: nop; ret; .size unmarked, 8");
#else
static int (*next_leaf)(int), (*next_signing)(int);

static int my_leaf(int value)
{
    return next_leaf(value) + 10;
}

static int my_signing(int value)
{
    return next_signing(value) + 100;
}

static void print_results(void)
{
    int (*volatile functions[])(int) = {leaf, signing};
    printf("%d %d\n", functions[0](1), functions[1](1));
    fflush(stdout);
}

/* Ends by calling a function with no landing pad, which is fatal as long as the page is guarded. */
int main(int count, char **arguments)
{
    if (count > 1) {
        unsigned flags = strcmp(arguments[1], "entry") == 0 ? GRAPNEL_HOOK_ENTRY : 0;
        const struct grapnel_hook hooks[] = {GRAPNEL_HOOK("leaf", my_leaf, &next_leaf, .flags = flags),
                                             GRAPNEL_HOOK("signing", my_signing, &next_signing, .flags = flags)};
        struct grapnel_hook_group *group = NULL;
        if (grapnel_hook_install(hooks, 2, &group, NULL) != GRAPNEL_OK)
            return 1;
        print_results();
        grapnel_hook_remove(group, NULL);
    }
    print_results();
    int (*volatile last)(int) = unmarked;
    return last(0);
}
#endif
