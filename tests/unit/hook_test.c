/* Entry hooks, through the public API. */
#include "testing.h"

#include <grapnel/hook.h>

#include <dlfcn.h>
#include <glob.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef int function(int);

function long_first, landing_pad_first, branch_first, loop_first, unpatchable;
/* Each ends with NULL. The last are those that can be patched while threads run. */
extern function *const awkward_targets[], *const busy_targets[];
extern const char why_unpatchable[], first_libc_version[];

static function *next_add, *next_double, *next_negate;

static int add_100(int value)
{
    return next_add(value) + 100;
}

static int doubled(int value)
{
    return next_double(value) * 2;
}

static int negated(int value)
{
    return -next_negate(value);
}

#define AT(target, replacement, next, rank)                                                                            \
    ((struct grapnel_hook)GRAPNEL_HOOK(NULL, replacement, next, .priority = (rank), .flags = GRAPNEL_HOOK_ENTRY,       \
                                       .address = (grapnel_fn)(target)))

static struct grapnel_hook_group *install(struct grapnel_hook hook)
{
    struct grapnel_hook_group *group = NULL;
    struct grapnel_error error;
    if (grapnel_hook_install(&hook, 1, &group, &error) != GRAPNEL_OK)
        fail_msg("%s", error.message);
    return group;
}

static void assert_refused(struct grapnel_hook hook, enum grapnel_status status, const char *words)
{
    struct grapnel_error error;
    assert_int_equal(grapnel_hook_install(&hook, 1, NULL, &error), status);
    assert_non_null(strstr(error.message, words));
}

TEST(every_kind_of_first_instruction_is_moved)
{
    function *const *targets = awkward_targets;
    for (size_t i = 0; targets[i]; i++) {
        struct grapnel_hook_group *group = install(AT(targets[i], add_100, &next_add, 0));
        assert_int_equal(targets[i](0), 107);
        assert_int_equal(grapnel_hook_remove(group, NULL), GRAPNEL_OK);
        assert_int_equal(targets[i](0), 7);
        assert_int_equal(next_add(0), 7);
    }
    assert_int_equal(branch_first(1), -1);
}

TEST(landing_pad_stays_and_removal_restores_the_bytes)
{
    char before[10];
    memcpy(before, (const void *)landing_pad_first, sizeof before);
    struct grapnel_hook_group *group = install(AT(landing_pad_first, add_100, &next_add, 0));
    assert_memory_equal((const void *)landing_pad_first, before, 4);
    grapnel_hook_remove(group, NULL);
    assert_memory_equal((const void *)landing_pad_first, before, sizeof before);
}

TEST(hooks_chain_by_priority_and_come_off_in_any_order)
{
    struct grapnel_hook_group *middle = install(AT(long_first, add_100, &next_add, 2));
    struct grapnel_hook_group *first = install(AT(long_first, doubled, &next_double, 3));
    struct grapnel_hook_group *last = install(AT(long_first, negated, &next_negate, 1));
    assert_int_equal(long_first(1), (-8 + 100) * 2);
    assert_refused(AT(long_first, add_100, &next_add, 0), GRAPNEL_INVALID_ARGUMENT, "already runs");
    grapnel_hook_remove(middle, NULL);
    assert_int_equal(long_first(1), -8 * 2);
    grapnel_hook_remove(first, NULL);
    assert_int_equal(long_first(1), -8);
    grapnel_hook_remove(last, NULL);
    assert_int_equal(long_first(1), 8);
}

TEST(group_goes_in_whole_or_not_at_all)
{
    unsigned char before[8];
    memcpy(before, (const void *)long_first, sizeof before);
    const struct grapnel_hook hooks[] = {AT(long_first, add_100, &next_add, 0),
                                         AT(unpatchable, doubled, &next_double, 0)};
    assert_int_equal(grapnel_hook_install(hooks, 2, NULL, NULL), GRAPNEL_UNSAFE);
    assert_int_equal(long_first(0), 7);
    assert_memory_equal((const void *)long_first, before, sizeof before);
}

TEST(what_cannot_be_hooked_is_refused_with_the_reason)
{
    assert_refused(AT(unpatchable, add_100, &next_add, 0), GRAPNEL_UNSAFE, why_unpatchable);
    assert_refused(AT(loop_first, add_100, &next_add, 0), GRAPNEL_UNSAFE, "loops back");
    assert_refused(AT((uintptr_t)long_first + 4, add_100, &next_add, 0), GRAPNEL_INVALID_ARGUMENT, "starts there");
    assert_refused(AT((uintptr_t)&next_add, add_100, &next_add, 0), GRAPNEL_INVALID_ARGUMENT, "not in the code");
    struct grapnel_hook hook = GRAPNEL_HOOK("no_such_function", add_100, &next_add);
    hook.flags = GRAPNEL_HOOK_ENTRY;
    assert_refused(hook, GRAPNEL_NOT_FOUND, "no_such_function");
    hook.symbol = "libcmocka!abs";
    assert_refused(hook, GRAPNEL_NOT_FOUND, "libcmocka!abs");
    hook.symbol = "libc!environ";
    assert_refused(hook, GRAPNEL_INVALID_ARGUMENT, "data");
    hook.callers = "*";
    assert_refused(hook, GRAPNEL_INVALID_ARGUMENT, "every caller");
}

static __typeof__(glob) *next_glob;
static int glob_calls;

static int counted_glob(const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *found)
{
    glob_calls++;
    return next_glob(pattern, flags, on_error, found);
}

TEST(version_picks_among_functions_of_one_name)
{
    __typeof__(&glob) old = (__typeof__(old))dlvsym(RTLD_DEFAULT, "glob", first_libc_version);
    __typeof__(&glob) current = (__typeof__(current))dlsym(RTLD_DEFAULT, "glob");
    char symbol[64];
    snprintf(symbol, sizeof symbol, "libc!glob@%s", first_libc_version);
    struct grapnel_hook_group *group =
        install((struct grapnel_hook)GRAPNEL_HOOK(symbol, counted_glob, &next_glob, .flags = GRAPNEL_HOOK_ENTRY));
    glob_t found;
    assert_int_equal(current("/no such file", 0, NULL, &found), GLOB_NOMATCH);
    assert_int_equal(glob_calls, 0);
    assert_int_equal(old("/no such file", 0, NULL, &found), GLOB_NOMATCH);
    assert_int_equal(glob_calls, 1);
    grapnel_hook_remove(group, NULL);
}

static __typeof__(strtod) *next_strtod;

static double halved_strtod(const char *text, char **end)
{
    return next_strtod(text, end) / 2;
}

TEST(call_from_inside_the_library_is_caught)
{
    double (*volatile through_atof)(const char *) = (double (*)(const char *))dlsym(RTLD_DEFAULT, "atof");
    struct grapnel_hook_group *group =
        install((struct grapnel_hook)GRAPNEL_HOOK("strtod", halved_strtod, &next_strtod, .flags = GRAPNEL_HOOK_ENTRY));
    assert_true(through_atof("5") == 2.5);
    grapnel_hook_remove(group, NULL);
}

static atomic_bool is_over;
static atomic_long wrong_answers, hooked_answers;
static function *_Atomic hammered = long_first;

static void *hammer(void *unused)
{
    while (!is_over) {
        int answer = hammered(0);
        wrong_answers += answer != 7 && answer != 107;
        hooked_answers += answer == 107;
    }
    return unused;
}

TEST(patching_is_safe_while_threads_call)
{
    pthread_t threads[3];
    for (size_t i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, hammer, NULL);
    function *const *targets = busy_targets;
    for (size_t i = 0; targets[i]; i++) {
        hammered = targets[i];
        for (long round = 0, seen = hooked_answers; round < 300 || hooked_answers == seen; round++)
            grapnel_hook_remove(install(AT(targets[i], add_100, &next_add, 0)), NULL);
    }
    is_over = true;
    for (size_t i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(wrong_answers, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_first_instruction_is_moved),
        cmocka_unit_test(landing_pad_stays_and_removal_restores_the_bytes),
        cmocka_unit_test(hooks_chain_by_priority_and_come_off_in_any_order),
        cmocka_unit_test(group_goes_in_whole_or_not_at_all),
        cmocka_unit_test(what_cannot_be_hooked_is_refused_with_the_reason),
        cmocka_unit_test(version_picks_among_functions_of_one_name),
        cmocka_unit_test(call_from_inside_the_library_is_caught),
        cmocka_unit_test(patching_is_safe_while_threads_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
