/* Names the addresses of an ELF file of any CPU, and searches its symbols. Link with
 * `pkg-config --libs grapnel-inspect`. A handle is for one thread at a time. Nothing here is signal-safe. */
#pragma once

#include <grapnel/error.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct grapnel_symbols;

/* Strings and the image are copied. */
struct grapnel_symbols_options {
    size_t size;                 /* sizeof(struct grapnel_symbols_options) */
    const char *path;            /* an ELF file, or a JIT's perf-PID.map */
    const char *sysroot;         /* goes before `path` and the paths in the file; may be NULL */
    const char *debug_directory; /* searched before /usr/lib/debug; may be NULL */
    const void *image;           /* if set, the file's bytes, such as the vDSO's; `path` then only names it */
    size_t image_size;
};

/* Both also find the file's separate debug file, by debug link or build id; and by debuginfod, if DEBUGINFOD_URLS is
 * set. The rest is read as look-ups need it, so the files must not be overwritten in place meanwhile. */
GRAPNEL_EXPORT enum grapnel_status grapnel_symbols_open(const char *path, struct grapnel_symbols **symbols,
                                                        struct grapnel_error *error);
GRAPNEL_EXPORT enum grapnel_status grapnel_symbols_open_with(const struct grapnel_symbols_options *options,
                                                             struct grapnel_symbols **symbols,
                                                             struct grapnel_error *error);
GRAPNEL_EXPORT void grapnel_symbols_close(struct grapnel_symbols *symbols);

/* What is unknown is NULL or 0. Valid until the handle is closed. */
struct grapnel_location {
    const struct grapnel_location *outer; /* the function that this one was inlined into */
    const char *function;                 /* demangled, without parameters or clone suffixes */
    const char *symbol;                   /* as in the file */
    uint64_t function_offset;             /* for a named function that is not inlined */
    const char *file;
    unsigned line;
    unsigned discriminator; /* tells apart the blocks of one line; known for the innermost function */
};

/* The address is a return address: look up the call before it. */
#define GRAPNEL_RETURN_ADDRESS 1U
/* Do not demangle: `function` is `symbol`. */
#define GRAPNEL_RAW_NAMES 2U
/* Read no DWARF, and so give neither lines nor inlined calls. */
#define GRAPNEL_SYMBOLS_ONLY 4U

/* `address` is as in the file, without the load bias. In an object file it counts from the first code, with the other
 * sections laid out around that, as a search gives it. Gives the innermost function, even if nothing of it is known. */
GRAPNEL_EXPORT enum grapnel_status grapnel_symbols_lookup(struct grapnel_symbols *symbols, uint64_t address,
                                                          unsigned flags, const struct grapnel_location **location,
                                                          struct grapnel_error *error);

enum grapnel_symbol_kind {
    GRAPNEL_SYMBOL_FUNCTION,          /* also an untyped symbol in code */
    GRAPNEL_SYMBOL_INDIRECT_FUNCTION, /* the address is that of its resolver */
    GRAPNEL_SYMBOL_DATA,
    GRAPNEL_SYMBOL_THREAD_LOCAL, /* the address is an offset in each thread's block */
    GRAPNEL_SYMBOL_ABSOLUTE,     /* the address is a number, to which no load bias applies */
};

/* Valid only during the call that it is passed to. */
struct grapnel_symbol {
    const char *name;      /* demangled, without parameters or clone suffixes */
    const char *symbol;    /* as in the file */
    const char *signature; /* "name(int, char *)", if it was asked for and is known */
    uint64_t address, size;
    enum grapnel_symbol_kind kind;
    bool is_local;
    /* In an object file, where each section starts at 0, these say where it is. Elsewhere `section` is NULL. */
    const char *section;
    uint64_t section_offset;
};

/* Returns false to end the search. It may look addresses up. */
typedef bool grapnel_symbol_visitor(const struct grapnel_symbol *symbol, void *context);

#define GRAPNEL_SEARCH_FUNCTIONS 1U  /* only those */
#define GRAPNEL_SEARCH_SIGNATURES 2U /* which reads the DWARF of the matches */

/* Visits the symbols that match, in order of address. `pattern` is a glob, or a POSIX extended regular expression after
 * "re:", and is tried on both `symbol` and `name`. "MODULE!" before it must match the file's name. */
GRAPNEL_EXPORT enum grapnel_status grapnel_symbols_search(struct grapnel_symbols *symbols, const char *pattern,
                                                          unsigned flags, grapnel_symbol_visitor *visit, void *context,
                                                          struct grapnel_error *error);

/* Why answers so far may be partial: a damaged section, a missing .dwo file, a debug file of another build. Count
 * `number` up from 0 until this gives NULL. Later look-ups may add more. Valid until the handle is closed. */
GRAPNEL_EXPORT const char *grapnel_symbols_warning(const struct grapnel_symbols *symbols, size_t number);

#ifdef __cplusplus
}
#endif
