/* An ELF file with its symbols and DWARF, and after a marker the file beside it: a .dwp, a .dwo or dwz's supplement.
 * It asks all that `grapnel sym` can, and reads every string of the answers. */
#include "fuzz.h"

#include "core/base/macros.h"

#include <grapnel/symbols.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct questions {
    struct grapnel_symbols *symbols;
    size_t left;
};

static volatile size_t total_length;

static void read_string(const char *string)
{
    total_length += string ? strlen(string) : 0;
}

static bool name_symbol(const struct grapnel_symbol *symbol, void *context)
{
    struct questions *questions = context;
    read_string(symbol->signature);
    for (uint64_t offset = 0; offset <= symbol->size && offset < 256; offset += 7) {
        const struct grapnel_location *location = NULL;
        if (grapnel_symbols_lookup(questions->symbols, symbol->address + offset, offset & GRAPNEL_RETURN_ADDRESS,
                                   &location, NULL) != GRAPNEL_OK)
            abort();
        for (; location; location = location->outer) {
            read_string(location->function);
            read_string(location->file);
        }
    }
    return --questions->left;
}

/* Paths in the input lead under this root, which holds the second file alone. */
static char root[] = "/tmp/grapnel-fuzz-XXXXXX";
static char second_path[sizeof root + 16];

static void remove_root(void)
{
    unlink(second_path);
    rmdir(root);
}

static void write_second_file(const uint8_t *data, size_t size)
{
    if (!second_path[0]) {
        if (!mkdtemp(root) || atexit(remove_root) != 0)
            abort();
        snprintf(second_path, sizeof second_path, "%s/input.dwp", root);
        unsetenv("DEBUGINFOD_URLS");
    }
    unlink(second_path);
    FILE *file = size ? fopen(second_path, "we") : NULL;
    if (size && (!file || fwrite(data, 1, size, file) != size || fclose(file) != 0))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char marker[] = "NEXT FILE";
    const uint8_t *split = memmem(data, size, marker, strlen(marker));
    size_t first_size = split ? (size_t)(split - data) : size;
    size_t second_start = LESSER(first_size + strlen(marker), size);
    write_second_file(data + second_start, size - second_start);

    struct grapnel_symbols_options options = {
        .size = sizeof options, .path = "/input", .sysroot = root, .image = data, .image_size = first_size};
    struct questions questions = {.left = 64};
    if (grapnel_symbols_open_with(&options, &questions.symbols, NULL) != GRAPNEL_OK)
        return 0;
    grapnel_symbols_search(questions.symbols, "*", GRAPNEL_SEARCH_SIGNATURES, name_symbol, &questions, NULL);
    grapnel_symbols_close(questions.symbols);
    return 0;
}
