/* A perf map, and the same bytes as a mangled name and as a pattern. */
#include "fuzz.h"

#include "outside/support/files.h"
#include "outside/symbols/demangle.h"
#include "outside/symbols/function_pattern.h"
#include "outside/symbols/perf_map.h"

/* The slow way: the last line that holds the address. */
static const struct range *last_holding(const struct range_index *index, uint64_t address)
{
    const struct range *last = NULL;
    VECTOR_FOR_EACH (range, &index->ranges)
        if (range->start <= address && address < range->end && (!last || range->item > last->item))
            last = range;
    return last;
}

static void check(const struct range_index *index, uint64_t address)
{
    const struct span *span = range_index_find(index, address);
    if ((span ? range_of(index, span) : NULL) != last_holding(index, address))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(symbol_index_free) struct symbol_index index = {0};
    CLEANUP(arena_free) struct arena arena = {0};
    FILE *stream = size ? fmemopen((void *)data, size, "r") : NULL;
    if (!stream)
        return 0;
    perf_map_read(stream, "input", &index, &arena, NULL);
    fclose(stream);
    VECTOR_FOR_EACH (range, &index.ranges.ranges) {
        for (uint64_t before = 0; before <= 1; before++) {
            check(&index.ranges, range->start - before);
            check(&index.ranges, range->end - before);
        }
    }

    const char *text = arena_string(&arena, (const char *)data, size);
    CLEANUP(function_pattern_free) struct function_pattern pattern = {0};
    if (!strstr(text, "re:") && function_pattern_compile(&pattern, text, NULL) == GRAPNEL_OK)
        function_pattern_allows_module(&pattern, "/lib/libc.so.6");
    if (!demangle_function(&arena, text) || !demangle_in_full(&arena, text))
        abort();
    return 0;
}
