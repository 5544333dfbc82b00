/* What a reader of other processes and of cores needs: sections with no search table, and few known registers. */
#include "testing.h"

#include "core/arch/host.h"
#include "core/image/own_module.h"
#include "core/unwind/compact_rule.h"

#include <fcntl.h>
#include <gnu/libc-version.h>
#include <libelf.h>

static struct cursor section_of(const char *path, const char *name, uint64_t bias)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(open(path, O_RDONLY | O_CLOEXEC), ELF_C_READ_MMAP, NULL);
    size_t names;
    assert_int_equal(elf_getshdrstrndx(elf, &names), 0);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        if (strcmp(elf_strptr(elf, names, header->sh_name), name) == 0)
            return cursor_over(elf_getdata(section, NULL)->d_buf, header->sh_size, bias + header->sh_addr);
    }
    return cursor_over(NULL, 0, 0);
}

TEST(libc_has_the_entries_that_the_linker_indexed)
{
    struct own_module libc = {0};
    struct image image = {0};
    assert_true(own_module_find((uintptr_t)gnu_get_libc_version(), &libc) && own_module_image(&libc, &image));
    const char *path = libc.map ? libc.map->l_name : "";
    struct frame_section section = {.bytes = section_of(path, ".eh_frame", image.bias)};
    struct frame_entry entry;
    struct frame_entry indexed;
    uint64_t count = 0;
    for (uint64_t offset = 0; frame_section_next(&section, &offset, &entry); count++) {
        assert_true(eh_frame_find(&image, entry.start, &indexed));
        assert_int_equal(entry.address, indexed.address);
    }
    struct cursor header = section_of(path, ".eh_frame_hdr", 0);
    cursor_take(&header, 8);
    assert_int_equal(count, cursor_unsigned(&header, 4));
}

static struct frame_entry only_entry;

static enum code_kind find_only_entry(struct unwind_target *target, uint64_t address, struct frame_entry *entry)
{
    (void)target;
    *entry = only_entry;
    return address >= entry->start && address < entry->end ? CODE_WITH_RULES : CODE_IN_NO_MODULE;
}

/* The plugin's one function has 256 bytes of locals. Each word of the stack here holds its own offset, plus 1. */
TEST(debug_frame_steps_with_only_the_pc_and_stack_pointer)
{
    const uint64_t bias = 0x7000000;
    struct frame_section section = {section_of(BARE_PLUGIN, ".debug_frame", 0), true, bias};
    uint64_t offset = 0;
    assert_true(frame_section_next(&section, &offset, &only_entry));
    assert_in_range(only_entry.start, bias, bias + 0x20000);

    uint64_t words[64];
    for (size_t i = 0; i < 64; i++)
        words[i] = i * sizeof *words + 1;
    struct buffer_memory stack = buffer_memory_over(words, sizeof words, 0);
    struct unwind_target target = {&HOST_CPU, &stack.memory, &stack.memory, find_only_entry};
    struct unwind_frame frame = {.registers.pc = (only_entry.start + only_entry.end) / 2};
    registers_set(&frame.registers, HOST_CPU.sp, 0);
    assert_int_equal(unwind_to_caller(&target, &frame), STEP_OK);
    assert_in_range(frame.registers.value[HOST_CPU.sp], 256 + 8, 256 + 32);
    /* gcc saves a link register below the locals. */
    assert_int_equal(frame.registers.pc - 1, HOST_CPU.call_pushes ? frame.registers.value[HOST_CPU.sp] - 8 : 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(libc_has_the_entries_that_the_linker_indexed),
        cmocka_unit_test(debug_frame_steps_with_only_the_pc_and_stack_pointer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
