/* The x86-64 decoder, against Zydis. */
#include "testing.h"
#include "zydis_oracle.h"

#include "core/image/own_module.h"

#include <stdlib.h>

static size_t check_all(struct cursor code)
{
    size_t count = 0;
    while (code.left) {
        int length = check_against_zydis(code);
        if (length < 0)
            fail_msg("differs on %016lx", __builtin_bswap64(cursor_unsigned(&code, 8)));
        count += length > 0;
        cursor_take(&code, length > 0 ? (size_t)length : 1);
    }
    return count;
}

static size_t check_module(const struct image *image)
{
    size_t count = 0;
    for (const Elf64_Phdr *segment = image->segments; segment < image->segments + image->segment_count; segment++)
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
            count += check_all(image_bytes_from(image, image->bias + segment->p_vaddr));
    return count;
}

TEST(every_instruction_of_libc_and_the_other_loaded_modules)
{
    size_t count = 0;
    struct listed_module module;
    for (const struct link_map *map = own_modules_first(); map; map = map->l_next)
        count += own_module_listed(map, &module) ? check_module(&module.image) : 0;
    assert_true(count > 300000);
}

TEST(random_bytes)
{
    static uint8_t bytes[8 << 20];
    unsigned seed = 1;
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = rand_r(&seed) % 8 ? (uint8_t)rand_r(&seed) : 0x0f;
    assert_true(check_all(cursor_over(bytes, sizeof bytes, 0x1000)) > 1000000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_of_libc_and_the_other_loaded_modules),
        cmocka_unit_test(random_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
