/* Import hooks. It is linked with hook_definer.c; its arguments are liba.so, libb.so and libc2.so, builds of
 * hook_caller.c of which the last has a constructor. */
#include "scenario.h"

#include <grapnel/hook.h>

#include <dlfcn.h>
#include <glob.h>
#include <stdbool.h>

typedef int function(int);
int ask_inside(void);

static function *next_add, *next_double, *next_chosen;

static int add_100(int value)
{
    return next_add(value) + 100;
}

static int doubled(int value)
{
    return next_double(value) * 2;
}

static int chosen_plus_100(int value)
{
    return next_chosen(value) + 100;
}

#define HOOK(...) (&(struct grapnel_hook)GRAPNEL_HOOK(__VA_ARGS__))

static struct grapnel_hook_group *install(const struct grapnel_hook *hook)
{
    struct grapnel_hook_group *group = NULL;
    struct grapnel_error error = {0};
    must(grapnel_hook_install(hook, 1, &group, &error) == GRAPNEL_OK, error.message, __LINE__);
    return group;
}

static bool is_refused(const struct grapnel_hook *hook, const char *words)
{
    struct grapnel_error error;
    return grapnel_hook_install(hook, 1, NULL, &error) != GRAPNEL_OK && strstr(error.message, words);
}

static void *load(int index)
{
    void *library = dlopen(scenario_arguments[index], RTLD_LAZY);
    MUST(library != NULL);
    return library;
}

static int call(void *library, const char *name)
{
    return ((function *)dlsym(library, name))(0);
}

static void now_and_later(void)
{
    void *bound = load(0);
    void *unbound = load(1);
    MUST(call(bound, "ask") == 7 && call(bound, "ask_chosen") == 9);
    struct grapnel_hook_group *plain = install(HOOK("answer", add_100, &next_add));
    struct grapnel_hook_group *ifunc = install(HOOK("chosen", chosen_plus_100, &next_chosen));
    void *later = load(2);
    MUST(*(int *)dlsym(later, "seen_by_constructor") == 107);
    void *const libraries[] = {bound, unbound, later};
    for (size_t i = 0; i < 3; i++)
        MUST(call(libraries[i], "ask") == 107 && call(libraries[i], "ask_chosen") == 109);
    MUST(call(RTLD_DEFAULT, "answer") == 107 && call(RTLD_DEFAULT, "chosen") == 109);

    MUST(grapnel_hook_remove(plain, NULL) == GRAPNEL_OK && grapnel_hook_remove(ifunc, NULL) == GRAPNEL_OK);
    for (size_t i = 0; i < 3; i++)
        MUST(call(libraries[i], "ask") == 7 && call(libraries[i], "ask_chosen") == 9);
    MUST(call(RTLD_DEFAULT, "answer") == 7 && call(RTLD_DEFAULT, "chosen") == 9 && next_add(0) == 7);
}

static enum grapnel_reach reach_of(const struct grapnel_hook_group *group, const char *name)
{
    struct grapnel_module_reach modules[32];
    size_t count = 0;
    MUST(grapnel_hook_coverage(group, 0, modules, 32, &count, NULL) == GRAPNEL_OK);
    while (count-- > 0)
        if (strstr(modules[count].module, name))
            return modules[count].reach;
    abort();
}

static void chosen_callers(void)
{
    void *a = load(0);
    void *b = load(1);
    struct grapnel_hook_group *group =
        install(HOOK("answer", add_100, &next_add, .callers = "*/lib*.so", .except_callers = "re:libb"));
    MUST(reach_of(group, "liba") == GRAPNEL_REACHED && reach_of(group, "libb") == GRAPNEL_LEFT_OUT);
    MUST(call(a, "ask") == 107 && call(b, "ask") == 7 && call(RTLD_DEFAULT, "answer") == 7);
    MUST(*(int *)dlsym(load(2), "seen_by_constructor") == 107);

    struct grapnel_hook_group *other = install(HOOK("answer", doubled, &next_double, .callers = "*libb.so"));
    MUST(call(a, "ask") == 107 && call(b, "ask") == 14);
    grapnel_hook_remove(other, NULL);
    MUST(is_refused(HOOK("answer", doubled, &next_double, .priority = 1), "`next`"));
    MUST(call(a, "ask") == 107 && call(b, "ask") == 7);
    install(HOOK("answer", doubled, &next_double, .priority = -1));
    MUST(call(a, "ask") == 114 && call(b, "ask") == 14);
    grapnel_hook_remove(group, NULL);
    MUST(call(a, "ask") == 14);
}

/* The definer is linked with -Bsymbolic. */
static void imports_and_entry(void)
{
    void *a = load(0);
    struct grapnel_hook_group *import = install(HOOK("answer", add_100, &next_add));
    MUST(reach_of(import, "liba") == GRAPNEL_REACHED && reach_of(import, "libc.so") == GRAPNEL_NO_REFERENCE);
    MUST(reach_of(import, "definer") == GRAPNEL_BOUND_LOCALLY && ask_inside() == 1007);
    MUST(is_refused(HOOK("answer", doubled, &next_double, .flags = GRAPNEL_HOOK_ENTRY, .priority = 1),
                    "lower priority"));
    struct grapnel_hook_group *entry = install(HOOK("answer", doubled, &next_double, .flags = GRAPNEL_HOOK_ENTRY));
    MUST(call(a, "ask") == 114 && ask_inside() == 1014 && reach_of(entry, "definer") == GRAPNEL_REACHED);
    grapnel_hook_remove(import, NULL);
    MUST(call(a, "ask") == 14);
}

static void bad_input(void)
{
    void *a = load(0);
    const struct grapnel_hook hooks[] = {*HOOK("answer", add_100, &next_add), *HOOK("absent", doubled, &next_double)};
    MUST(grapnel_hook_install(hooks, 2, NULL, NULL) == GRAPNEL_NOT_FOUND && is_refused(&hooks[1], "absent"));
    MUST(is_refused(HOOK("environ", add_100, &next_add), "data"));
    MUST(is_refused(HOOK("answer", add_100, &next_add, .callers = "re:["), "re:["));
    MUST(is_refused(HOOK("answer@V9", add_100, &next_add), "answer@V9"));
    MUST(call(a, "ask") == 7 && call(RTLD_DEFAULT, "answer") == 7);
}

static int minus_one(int value)
{
    return value - 1;
}

static void changed_pointer_is_left_alone(void)
{
    void *a = load(0);
    *(function **)dlsym(a, "pointer") = minus_one;
    struct grapnel_hook_group *group = install(HOOK("answer", add_100, &next_add));
    MUST(call(a, "ask") == -1 && reach_of(group, "liba") == GRAPNEL_BOUND_ELSEWHERE);
    grapnel_hook_remove(group, NULL);
    MUST(call(a, "ask") == -1);
}

#ifdef __x86_64__
#define FIRST_VERSION "GLIBC_2.2.5"
#else
#define FIRST_VERSION "GLIBC_2.17"
#endif

static __typeof__(glob) *next_glob;

static int no_glob(const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *found)
{
    (void)pattern, (void)flags, (void)on_error, (void)found;
    return GLOB_ABORTED;
}

static void versions(void)
{
    glob_t found;
    struct grapnel_hook_group *old = install(HOOK("glob@" FIRST_VERSION, no_glob, &next_glob, .callers = "*"));
    MUST(glob("/", 0, NULL, &found) == 0);
    grapnel_hook_remove(old, NULL);
    install(HOOK("glob", no_glob, &next_glob));
    MUST(glob("/", 0, NULL, &found) == GLOB_ABORTED && dlvsym(RTLD_DEFAULT, "glob", FIRST_VERSION) != (void *)no_glob);
}

static __typeof__(malloc) *next_malloc;
static volatile size_t logged_size;

static void *logging_malloc(size_t size)
{
    if (grapnel_hook_enter()) {
        char *volatile note = strdup("this allocates too");
        free(note);
        logged_size = size;
        grapnel_hook_leave();
    }
    return next_malloc(size);
}

static void guarded_malloc(void)
{
    struct grapnel_hook_group *group = install(HOOK("malloc", logging_malloc, &next_malloc));
    char *volatile copy = strdup(scenario_arguments[0]);
    MUST(logged_size == strlen(copy) + 1);
    free(copy);
    grapnel_hook_remove(group, NULL);
}

static atomic_bool is_over;

static void *load_call_unload(void *index)
{
    while (!is_over) {
        void *library = load((int)(intptr_t)index);
        int result = call(library, "ask");
        MUST(result == 7 || result == 107 || result == 14 || result == 114);
        dlclose(library);
    }
    return NULL;
}

static void *toggle_entry_hook(void *unused)
{
    while (!is_over)
        grapnel_hook_remove(install(HOOK("answer", doubled, &next_double, .flags = GRAPNEL_HOOK_ENTRY)), NULL);
    return unused;
}

static void stress(void)
{
    void *kept = load(0);
    MUST(call(kept, "ask") == 7);
    pthread_t threads[4];
    for (intptr_t i = 0; i < 4; i++)
        MUST(pthread_create(&threads[i], NULL, i < 3 ? load_call_unload : toggle_entry_hook, (void *)i) == 0);
    for (int i = 0; i < 500; i++) {
        struct grapnel_hook_group *group = install(HOOK("answer", add_100, &next_add, .callers = i % 2 ? "*" : NULL));
        MUST(call(kept, "ask") > 100);
        grapnel_hook_remove(group, NULL);
        MUST(call(kept, "ask") < 100);
    }
    is_over = true;
    for (size_t i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

static void forks(void)
{
    void *a = load(0);
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, toggle_entry_hook, NULL) == 0);
    for (int i = 0; i < 200; i++) {
        pid_t child = fork();
        if (child == 0) {
            install(HOOK("answer", add_100, &next_add));
            _exit(call(a, "ask") < 100 || call(load(1), "ask") < 100);
        }
        MUST(status_of(child) == 0);
    }
    is_over = true;
    pthread_join(thread, NULL);
}

/* Here liba.so and libb.so call `twin`, in libone.so and in libtwo.so. */
static void two_definitions(void)
{
    void *first = load(0);
    void *second = load(1);
    struct grapnel_hook_group *group = install(HOOK("libtwo!twin", add_100, &next_add, .callers = "*"));
    MUST(call(first, "ask") == 7 && reach_of(group, "liba") == GRAPNEL_BOUND_ELSEWHERE);
    MUST(is_refused(HOOK("libone!twin", add_100, &next_add), "another function"));
    grapnel_hook_remove(group, NULL);
    install(HOOK("libone!twin", add_100, &next_add));
    MUST(call(first, "ask") == 107 && call(second, "ask") == 7);
}

static void definer_reloaded(void)
{
    void *library = load(0);
    install(HOOK("twin", add_100, &next_add));
    MUST(call(library, "ask") == 107 && dlclose(library) == 0);
    MUST(call(library = load(0), "ask") == 7);
    install(HOOK("answer", doubled, &next_double));
    MUST(call(library, "ask") == 7);
    install(HOOK("twin", add_100, &next_add));
    MUST(call(library, "ask") == 107);
}

static void two_filters_meet_later(void)
{
    install(HOOK("answer", doubled, &next_double, .callers = "*/lib*.so", .except_callers = "*grapnel.so*"));
    install(HOOK("answer", add_100, &next_add, .callers = "*/liba.so", .priority = 1));
    MUST(call(load(0), "ask") == 114);
}

static void rights(void)
{
    load(0);
    for (int round = 0; round < 2; round++) {
        char line[512];
        FILE *maps = fopen("/proc/self/maps", "re");
        while (fgets(line, sizeof line, maps))
            if (strchr(line, '/') && !strstr(line, "memfd"))
                fputs(line, stdout);
        fclose(maps);
        if (round == 0)
            install(HOOK("answer", add_100, &next_add));
        puts("--");
    }
}

int main(int count, char **arguments)
{
    (void)count;
    static const struct scenario scenarios[] = {
        SCENARIO(now_and_later),
        SCENARIO(chosen_callers),
        SCENARIO(imports_and_entry),
        SCENARIO(bad_input),
        SCENARIO(changed_pointer_is_left_alone),
        SCENARIO(versions),
        SCENARIO(guarded_malloc),
        SCENARIO(stress),
        SCENARIO(forks),
        SCENARIO(two_definitions),
        SCENARIO(definer_reloaded),
        SCENARIO(two_filters_meet_later),
        SCENARIO(rights),
        {0},
    };
    return run_scenario(arguments, scenarios);
}
