/* `grapnel sym`, which is also `grapnel-addr2line`. */
#include "cli/cli.h"
#include "outside/report/safe_text.h"

#include <grapnel/symbols.h>

#include <stdlib.h>
#include <string.h>

int command_sym(int count, char **arguments)
{
    if (count < 3 || strcmp(arguments[1], "-e") != 0) {
        fputs("Usage: grapnel sym -e FILE [ADDRESS]...\n", stderr);
        return EXIT_USAGE;
    }
    struct grapnel_error error;
    struct grapnel_symbols *symbols = NULL;
    enum grapnel_status status = grapnel_symbols_open(arguments[2], &symbols, &error);
    for (int i = 3; i < count && status == GRAPNEL_OK; i++) {
        const struct grapnel_location *location = NULL;
        status = grapnel_symbols_lookup(symbols, strtoull(arguments[i], NULL, 16), 0, &location, &error);
        if (status == GRAPNEL_OK) {
            safe_print(stdout, location->file ? location->file : "??");
            printf(":%u\n", location->line);
        }
    }
    grapnel_symbols_close(symbols);
    if (status != GRAPNEL_OK)
        cli_complain(&error);
    return status != GRAPNEL_OK;
}

int command_addr2line(int count, char **arguments)
{
    return command_sym(count, arguments);
}
