/* Prints the frames of each address on stdin through the C API, as name_with_libbacktrace.c does through its own. */
#include "print_frames.h"

#include <grapnel/symbols.h>

int main(int count, char **arguments)
{
    struct grapnel_symbols *symbols;
    if (count != 2 || grapnel_symbols_open(arguments[1], &symbols, NULL) != GRAPNEL_OK)
        return 1;
    for (uint64_t address; read_address(&address);) {
        const struct grapnel_location *location;
        if (grapnel_symbols_lookup(symbols, address, GRAPNEL_RAW_NAMES, &location, NULL) != GRAPNEL_OK)
            return 1;
        for (; location; location = location->outer)
            print_frame(location->function, location->file, location->line);
    }
    return 0;
}
