#include "outside/symbols/perf_map.h"

#include "outside/support/files.h"
#include "outside/support/shortage.h"
#include "outside/support/typed_text.h"

static bool add_line(const char *line, struct symbol_index *index, struct arena *arena, struct warnings *warnings)
{
    uint64_t start = 0;
    uint64_t size = 0;
    const char *rest = typed_hex(line, &start);
    rest = rest && strspn(rest, BLANKS) ? typed_hex(rest + strspn(rest, BLANKS), &size) : NULL;
    if (!rest || !strspn(rest, BLANKS) || strchr(rest, '\r'))
        return false;
    const char *name = arena_string(arena, rest + strspn(rest, BLANKS), SIZE_MAX);
    struct code_symbol symbol = {.name = name, .has_size = true};
    allocated(warnings, name && symbol_index_add(index, start, start + size, (uint32_t)index->symbols.count, symbol));
    return true;
}

bool perf_map_read(FILE *stream, const char *path, struct symbol_index *index, struct arena *arena,
                   struct warnings *warnings)
{
    AUTO_FREE char *buffer = NULL;
    size_t capacity = 0;
    size_t bad_count = 0;
    size_t first_bad = 0;
    for (size_t number = 1; getline(&buffer, &capacity, stream) > 0; number++) {
        const char *line = typed_trim(buffer);
        if (line[0] && !add_line(line, index, arena, warnings) && !bad_count++)
            first_bad = number;
    }
    shortage_note(feof(stream) ? 0 : errno);
    if (bad_count)
        warnings_add(warnings, "%s: line %zu is not `START SIZE NAME`; lines skipped: %zu", path, first_bad, bad_count);
    allocated(warnings, range_index_finish(&index->ranges));
    return index->symbols.count || !bad_count;
}
