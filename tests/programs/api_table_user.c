/* Drives the SDK of examples/api_table through dlopen, from the directory that it was built in. */
#include "scenario.h"

#include <grapnel/api_table.h>

static enum grapnel_status (*set)(const char *, grapnel_fn);
static enum grapnel_status (*get)(const char *, grapnel_fn *, grapnel_fn *);
static int (*add)(int, int);

static int subtract(int a, int b)
{
    return a - b;
}

static void *load(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    MUST(library != NULL);
    set = (__typeof__(set))dlsym(library, "acme_api_set");
    get = (__typeof__(get))dlsym(library, "acme_api_get");
    add = (__typeof__(add))dlsym(library, "acme_add");
    return library;
}

static void backend_first(void)
{
    void *backend = load("./libacme-backend.so");
    grapnel_fn own = (grapnel_fn)dlsym(backend, "acme_addImpl");
    grapnel_fn original = NULL;
    grapnel_fn current = NULL;
    MUST(((int (*)(int, int))own)(5, 3) == 8);
    MUST(set("acme_add", (grapnel_fn)subtract) == GRAPNEL_UNSUPPORTED);
    MUST(get("acme_add", &original, &current) == GRAPNEL_UNSUPPORTED);

    const struct grapnel_api_entry *entry = dlsym(load("./libacme.so"), "grapnel_api_acme_add");
    MUST(set("acme_add", (grapnel_fn)subtract) == GRAPNEL_OK && add(5, 3) == 2);
    MUST(get("acme_add", &original, &current) == GRAPNEL_OK && original == own && current == (grapnel_fn)subtract);
    MUST(entry->original == original && entry->current == current);
    MUST(set("acme_addImpl", NULL) == GRAPNEL_NOT_FOUND && get("", NULL, NULL) == GRAPNEL_NOT_FOUND);
}

/* Prints which library each original lies in. */
static void originals(void)
{
    load("./libacme.so");
    for (char **name = scenario_arguments; *name; name++) {
        grapnel_fn original = NULL;
        Dl_info place;
        MUST(get(*name, &original, NULL) == GRAPNEL_OK && dladdr((void *)original, &place));
        puts(basename(place.dli_fname));
    }
}

static atomic_long sums, differences;

static void *call(void *unused)
{
    for (;;) {
        int result = add(5, 3);
        MUST(result == 8 || result == 2);
        ++*(result == 8 ? &sums : &differences);
    }
    return unused;
}

static void set_while_called(void)
{
    load("./libacme.so");
    pthread_t thread;
    for (int i = 0; i < 2; i++)
        MUST(pthread_create(&thread, NULL, call, NULL) == 0);
    for (long i = 0; i < 200000 || sums < 1000 || differences < 1000; i++)
        MUST(set("acme_add", i % 2 ? NULL : (grapnel_fn)subtract) == GRAPNEL_OK);
}

int main(int count, char **arguments)
{
    (void)count;
    static const struct scenario scenarios[] = {
        SCENARIO(backend_first), SCENARIO(originals), SCENARIO(set_while_called), {0}};
    return run_scenario(arguments, scenarios);
}
