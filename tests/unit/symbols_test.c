/* Names in this program's own file, through the public API. It is linked without PIE. */
#include "testing.h"

#include <grapnel/symbols.h>

#include <dlfcn.h>
#include <elf.h>
#include <string.h>
#include <sys/auxv.h>

__asm__(".text\n"
        "sized: .byte 0; inner_label: .byte 0; .byte 0\n"
        ".type sized, %function; .size sized, 3\n"
        ".byte 0\n" /* a gap */
        "sizeless: .byte 0; .byte 0\n"
        "_ZN3app4Pool4growEi.isra.0: .byte 0\n"
        "_RNvCs1234_4demo5spawn: .byte 0\n"
        "f.constprop.0: .byte 0\n"
        "main.run: .byte 0; .p2align 2\n");
extern const char sized[];

static const struct grapnel_location *at(void **state, size_t offset, unsigned flags)
{
    const struct grapnel_location *location = NULL;
    assert_int_equal(grapnel_symbols_lookup(*state, (uintptr_t)sized + offset, flags, &location, NULL), GRAPNEL_OK);
    return location;
}

TEST(label_does_not_split_a_function)
{
    assert_string_equal(at(state, 2, 0)->function, "sized");
    assert_int_equal(at(state, 2, 0)->function_offset, 2);
}

TEST(gap_has_no_name_but_a_return_to_the_end_has)
{
    assert_null(at(state, 3, 0)->function);
    assert_string_equal(at(state, 3, GRAPNEL_RETURN_ADDRESS)->function, "sized");
    assert_int_equal(at(state, 3, GRAPNEL_RETURN_ADDRESS)->function_offset, 3);
}

TEST(sizeless_symbol_runs_to_the_next)
{
    assert_string_equal(at(state, 5, 0)->function, "sizeless");
}

TEST(names_are_demangled_without_clone_suffixes)
{
    const char *const expected[] = {"app::Pool::grow", "demo::spawn", "f", "main.run"};
    for (size_t i = 0; i < 4; i++)
        assert_string_equal(at(state, 6 + i, 0)->function, expected[i]);
    assert_string_equal(at(state, 8, 0)->symbol, "f.constprop.0");
}

TEST(bad_files_are_errors)
{
    struct grapnel_symbols *symbols = NULL;
    struct grapnel_error error;
    assert_int_equal(grapnel_symbols_open("/no/such/file", &symbols, &error), GRAPNEL_NOT_FOUND);
    assert_non_null(strstr(error.message, "/no/such/file"));
    assert_int_equal(grapnel_symbols_open("/etc/passwd", &symbols, NULL), GRAPNEL_BAD_FORMAT);
    assert_int_not_equal(grapnel_symbols_open("/dev/zero", &symbols, NULL), GRAPNEL_OK);
}

TEST(raw_names_are_not_demangled)
{
    assert_string_equal(at(state, 6, GRAPNEL_RAW_NAMES)->function, "_ZN3app4Pool4growEi.isra.0");
}

TEST(symbols_only_gives_no_source)
{
    const struct grapnel_location *whole = NULL;
    const struct grapnel_location *bare = NULL;
    assert_int_equal(grapnel_symbols_lookup(*state, (uintptr_t)at, 0, &whole, NULL), GRAPNEL_OK);
    assert_int_equal(grapnel_symbols_lookup(*state, (uintptr_t)at, GRAPNEL_SYMBOLS_ONLY, &bare, NULL), GRAPNEL_OK);
    assert_string_equal(whole->file, __FILE__);
    assert_string_equal(bare->function, "at");
    assert_null(bare->file);
}

static bool keep_first(const struct grapnel_symbol *symbol, void *first)
{
    *(struct grapnel_symbol *)first = *symbol;
    return false;
}

TEST(search_goes_by_address_and_can_stop)
{
    struct grapnel_symbol first = {0};
    assert_int_equal(grapnel_symbols_search(*state, "size[dl]*", GRAPNEL_SEARCH_FUNCTIONS, keep_first, &first, NULL),
                     GRAPNEL_OK);
    assert_int_equal(first.address, (uintptr_t)sized);
    assert_int_equal(first.size, 3);
}

#ifdef __x86_64__
#define VDSO_PREFIX "__vdso_"
#else
#define VDSO_PREFIX "__kernel_"
#endif

TEST(vdso_opens_from_memory)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header) { /* as under qemu-user */
        skip();
        return;
    }
    struct grapnel_symbols_options options = {.size = sizeof options,
                                              .path = "[vdso]",
                                              .image = header,
                                              .image_size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr)};
    struct grapnel_symbols *symbols = NULL;
    assert_int_equal(grapnel_symbols_open_with(&options, &symbols, NULL), GRAPNEL_OK);
    const char *function = dlsym(dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD), VDSO_PREFIX "clock_getres");
    const struct grapnel_location *location = NULL;
    assert_int_equal(grapnel_symbols_lookup(symbols, (uintptr_t)function - (uintptr_t)header, 0, &location, NULL),
                     GRAPNEL_OK);
    assert_non_null(strstr(location->function, "clock_getres"));
    grapnel_symbols_close(symbols);
}

static int open_self(void **state)
{
    return (int)grapnel_symbols_open("/proc/self/exe", (struct grapnel_symbols **)state, NULL);
}

static int close_self(void **state)
{
    grapnel_symbols_close(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(label_does_not_split_a_function),
        cmocka_unit_test(gap_has_no_name_but_a_return_to_the_end_has),
        cmocka_unit_test(sizeless_symbol_runs_to_the_next),
        cmocka_unit_test(names_are_demangled_without_clone_suffixes),
        cmocka_unit_test(bad_files_are_errors),
        cmocka_unit_test(raw_names_are_not_demangled),
        cmocka_unit_test(symbols_only_gives_no_source),
        cmocka_unit_test(search_goes_by_address_and_can_stop),
        cmocka_unit_test(vdso_opens_from_memory),
    };
    return cmocka_run_group_tests(tests, open_self, close_self);
}
