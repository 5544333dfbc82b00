/* Uses each public header, as C or as C++. Link it without PIE, so that its addresses are those of its file. */
#include <grapnel/hook.h>
#include <grapnel/symbols.h>
#include <grapnel/unwind.h>

#include <pthread.h>
#include <stdio.h>

static int (*next_join)(pthread_t, void **);
static void *frames[2];

static int my_join(pthread_t thread, void **result)
{
    grapnel_backtrace(frames, 2);
    int status = next_join(thread, result);
    printf("hooked %d\n", *(int *)*result);
    return status;
}

static void *echo(void *value)
{
    return value;
}

int main(void)
{
    struct grapnel_error error;
    struct grapnel_hook_group *group;
    struct grapnel_hook hook = GRAPNEL_HOOK("pthread_join", my_join, &next_join, .flags = GRAPNEL_HOOK_ENTRY);
    if (grapnel_hook_install(&hook, 1, &group, &error) != GRAPNEL_OK)
        return puts(error.message);
    pthread_t thread;
    int answer = 42;
    void *result;
    pthread_create(&thread, NULL, echo, &answer);
    pthread_join(thread, &result); /* line: main */
    grapnel_hook_remove(group, NULL);

    struct grapnel_symbols *symbols;
    const struct grapnel_location *location;
    if (grapnel_symbols_open("/proc/self/exe", &symbols, &error) != GRAPNEL_OK ||
        grapnel_symbols_lookup(symbols, (uintptr_t)frames[1], GRAPNEL_RETURN_ADDRESS, &location, &error) != GRAPNEL_OK)
        return puts(error.message);
    printf("caller %s:%u\n", location->function, location->line);
    grapnel_symbols_close(symbols);
    return 0;
}
