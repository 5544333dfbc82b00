/* Modules that come from another process's view of the files. This program is linked without PIE. */
#include "testing.h"

#include "core/base/macros.h"
#include "outside/support/files.h"
#include "outside/symbols/module_set.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define OWN_FILE "/proc/self/exe"

static struct elf_file open_self(void)
{
    struct elf_file file;
    assert_int_equal(elf_file_adopt(&file, file_open_regular(OWN_FILE), OWN_FILE, NULL), GRAPNEL_OK);
    return file;
}

static const struct grapnel_location *name_open_self(struct module *module)
{
    struct frame frame = {.module = module, .module_offset = (uintptr_t)open_self};
    assert_int_equal(frame_name(&frame, false, NULL), GRAPNEL_OK);
    return frame_outermost(&frame);
}

TEST(deleted_file_is_named_through_its_descriptor_and_added_once)
{
    CLEANUP(module_set_free) struct module_set set = {0};
    struct elf_file first = open_self();
    struct elf_file second = open_self();
    struct module *module = module_set_adopt(&set, "/gone/app", &first, getpid());
    assert_ptr_equal(module_set_adopt(&set, "/gone/app", &second, getpid()), module);
    assert_string_equal(name_open_self(module)->function, "open_self");
    assert_string_equal(name_open_self(module)->file, __FILE__);
}

TEST(path_is_taken_under_the_sysroot)
{
    char root[PATH_MAX];
    assert_non_null(realpath(OWN_FILE, root));
    char *name = strrchr(root, '/');
    char path[NAME_MAX + 2];
    snprintf(path, sizeof path, "%s", name);
    *name = '\0';
    CLEANUP(module_set_free) struct module_set set = {.sysroot = root, .lookup_flags = GRAPNEL_SYMBOLS_ONLY};
    CLEANUP(elf_file_close) struct elf_file file = open_self();
    const struct grapnel_location *location = name_open_self(module_set_add(&set, path, &file.build_id, 0));
    assert_string_equal(location->function, "open_self");
    assert_null(location->file);
}

TEST(file_of_another_build_is_lost)
{
    CLEANUP(module_set_free) struct module_set set = {0};
    struct module *module = module_set_add(&set, OWN_FILE, &(struct build_id){"0123"}, 0);
    assert_null(name_open_self(module)->function);
    assert_true(module->is_lost);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(deleted_file_is_named_through_its_descriptor_and_added_once),
        cmocka_unit_test(path_is_taken_under_the_sysroot),
        cmocka_unit_test(file_of_another_build_is_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
