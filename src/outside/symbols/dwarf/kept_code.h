/* Tells the DWARF of code that the linker kept from that of code that it discarded, which it leaves at about address 0.
 * Firmware has real code there, and then only the symbols can tell. */
#pragma once

#include "outside/symbols/symbol_index.h"

struct kept_code {
    uint64_t start;
    struct symbol_index symbols; /* empty unless `start` is 0 */
};

/* Borrows `file`. False when out of memory. */
bool kept_code_read(struct kept_code *code, const struct elf_file *file, struct warnings *warnings);
void kept_code_free(struct kept_code *code);

enum code_fate {
    CODE_DISCARDED,
    CODE_DOUBTFUL, /* it should yield to any other range */
    CODE_KEPT
};

enum code_fate fate_of_code_at_zero(const struct kept_code *code, uint64_t end);

static inline enum code_fate fate_of_code(const struct kept_code *code, uint64_t start, uint64_t end)
{
    return start < code->start || start >= end ? CODE_DISCARDED : start ? CODE_KEPT : fate_of_code_at_zero(code, end);
}
