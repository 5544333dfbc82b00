/* What `grapnel sym` prints, one answer at a time: addr2line's text, or JSON. */
#pragma once

#include "outside/report/json_stream.h"

/* Start with the first three fields set, and the rest zeroed. */
struct sym_writer {
    FILE *stream;
    struct module *module; /* loaded */
    struct addr2line_style {
        bool addresses, functions, inlines, demangle, pretty, basenames;
    } style;

    struct json_stream json;
    unsigned address_digits;
    struct table functions, files; /* how they print, by pointer */
    struct arena arena;
    bool failed; /* for lack of memory */
};

struct sym_format {
    const char *name;
    unsigned lookup_flags;
    bool answers_every_line; /* also one with no address, since a program may be waiting for it */
    /* `subject` is "results" for addresses, and "symbols" for a search. */
    void (*begin)(struct sym_writer *writer, const char *subject);
    /* `frame->address` is as it was asked. */
    void (*address)(struct sym_writer *writer, const struct frame *frame);
    grapnel_symbol_visitor *symbol; /* whose context is the writer */
    /* Releases the writer. False if memory ran out at any point. */
    bool (*end)(struct sym_writer *writer);
};

extern const struct sym_format sym_text, sym_json;

const char *sym_kind_name(enum grapnel_symbol_kind kind);
