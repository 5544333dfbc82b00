/* The options of `grapnel sym`: GNU addr2line's, and a few of its own. */
#pragma once

#include "outside/report/sym_writer.h"

struct sym_request {
    struct grapnel_symbols_options file;
    struct addr2line_style style;
    const struct sym_format *format;
    const char *section, *pattern, *format_name, *output_path;
    unsigned lookup_flags;
    char **addresses; /* ends with NULL */
    const char *help; /* if that is all that was asked for */
    bool wants_version;
};

enum grapnel_status sym_parse(int count, char **arguments, struct sym_request *request, struct grapnel_error *error);
