/* Counts the allocations that libc makes for a regular expression, by hooking malloc.
 *
 *     cc count_allocations.c $(pkg-config --cflags --libs grapnel) && ./a.out
 */
#include <grapnel/hook.h>

#include <regex.h>
#include <stdio.h>
#include <stdlib.h>

static void *(*next_malloc)(size_t);
static _Atomic size_t calls, bytes;

static void *counting_malloc(size_t size)
{
    /* The guard lets the replacement use functions that allocate, as the first printf does. */
    if (grapnel_hook_enter()) {
        if (calls++ == 0)
            printf("the first allocation is of %zu bytes\n", size);
        bytes += size;
        grapnel_hook_leave();
    }
    return next_malloc(size);
}

int main(void)
{
    struct grapnel_hook hook = GRAPNEL_HOOK("malloc", counting_malloc, &next_malloc);
    struct grapnel_hook_group *group;
    struct grapnel_error error;
    if (grapnel_hook_install(&hook, 1, &group, &error) != GRAPNEL_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    regex_t expression;
    regcomp(&expression, "^(worker|pool)-[0-9]+$", REG_EXTENDED);
    grapnel_hook_remove(group, NULL);

    printf("regcomp made %zu allocations, of %zu bytes in all\n", calls, bytes);
    regfree(&expression);
    return 0;
}
