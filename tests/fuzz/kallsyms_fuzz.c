/* A sound kallsyms of either layout, with the input's changes made to it. */
#include "fuzz.h"
#include "made_kernel.h"

#include "outside/target/kernel/kallsyms.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t table[MADE_KALLSYMS_SIZE];
    made_kallsyms(table, size % 2);
    make_changes(table, sizeof table, data, size);
    struct buffer_memory memory = buffer_memory_over(table, sizeof table, MADE_TEXT);
    struct symbol_list list = {0};
    struct elf_file file;
    if (kallsyms_find(&memory.memory, MADE_TEXT, MADE_TEXT + sizeof table, &list) &&
        symbol_list_to_elf(&list, MADE_TEXT, "vmlinux", &file, NULL) == GRAPNEL_OK)
        elf_file_close(&file);
    if (size < 3 && (list.symbols.count != MADE_SYMBOL_COUNT || symbol_list_address_of(&list, "_text") != MADE_TEXT))
        abort();
    symbol_list_free(&list);
    return 0;
}
