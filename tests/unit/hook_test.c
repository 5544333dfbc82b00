/* Entry hooks, through the public API. */
#include "testing.h"

#include <grapnel/hook.h>

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef int function(int);

function long_first, landing_pad_first, data_first, branch_first, jump_first, call_first, loop_second, case_second,
    label_second, no_padding, short_instructions, two_byte_instructions, only_a_return, loop_first;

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
    function *const targets[] = {case_second, label_second, long_first,        landing_pad_first,
                                 data_first,  branch_first, jump_first,        call_first,
                                 loop_second, no_padding,   short_instructions};
    for (size_t i = 0; i < sizeof targets / sizeof *targets; i++) {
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
    const struct grapnel_hook hooks[] = {AT(long_first, add_100, &next_add, 0),
                                         AT(only_a_return, doubled, &next_double, 0)};
    assert_int_equal(grapnel_hook_install(hooks, 2, NULL, NULL), GRAPNEL_UNSAFE);
    assert_int_equal(long_first(0), 7);
    assert_int_equal(*(const unsigned char *)long_first, 0xb8);
}

TEST(what_cannot_be_hooked_is_refused_with_the_reason)
{
    assert_refused(AT(only_a_return, add_100, &next_add, 0), GRAPNEL_UNSAFE, "too short");
    assert_refused(AT(loop_first, add_100, &next_add, 0), GRAPNEL_UNSAFE, "loops back");
    assert_refused(AT((uintptr_t)long_first + 5, add_100, &next_add, 0), GRAPNEL_INVALID_ARGUMENT, "starts there");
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

static __typeof__(realpath) *next_realpath;
static int realpath_calls;

static char *counted_realpath(const char *path, char *resolved)
{
    realpath_calls++;
    return next_realpath(path, resolved);
}

TEST(version_picks_among_functions_of_one_name)
{
    __typeof__(&realpath) old = (__typeof__(old))dlvsym(RTLD_DEFAULT, "realpath", "GLIBC_2.2.5");
    __typeof__(&realpath) current = (__typeof__(current))dlsym(RTLD_DEFAULT, "realpath");
    struct grapnel_hook_group *group = install((struct grapnel_hook)GRAPNEL_HOOK(
        "libc!realpath@GLIBC_2.2.5", counted_realpath, &next_realpath, .flags = GRAPNEL_HOOK_ENTRY));
    char resolved[4096];
    assert_string_equal(current("/.", resolved), "/");
    assert_int_equal(realpath_calls, 0);
    assert_string_equal(old("/.", resolved), "/");
    assert_int_equal(realpath_calls, 1);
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
    function *const targets[] = {long_first, two_byte_instructions, no_padding, loop_second};
    for (size_t i = 0; i < sizeof targets / sizeof *targets; i++) {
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
