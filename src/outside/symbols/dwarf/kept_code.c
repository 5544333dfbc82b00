#include "outside/symbols/dwarf/kept_code.h"

bool kept_code_read(struct kept_code *code, const struct elf_file *file, struct warnings *warnings)
{
    *code = (struct kept_code){.start = elf_file_code_start(file)};
    return code->start || symbol_index_build(&code->symbols, file, NULL, warnings);
}

void kept_code_free(struct kept_code *code)
{
    symbol_index_free(&code->symbols);
}

/* What was kept begins with a symbol, and ends where one does. */
enum code_fate fate_of_code_at_zero(const struct kept_code *code, uint64_t end)
{
    const struct range_index *ranges = &code->symbols.ranges;
    if (!ranges->ranges.count)
        return CODE_DOUBTFUL;
    const struct span *last = range_index_find(ranges, end - 1);
    if (!last || !range_index_find(ranges, 0))
        return CODE_DISCARDED;
    const struct range *symbol = range_of(ranges, last);
    if (!code->symbols.symbols.items[last->item].has_size)
        return CODE_DOUBTFUL;
    return symbol->end != end ? CODE_DISCARDED : symbol->start ? CODE_DOUBTFUL : CODE_KEPT;
}
