/* Names the addresses of an ELF file. Link with `pkg-config --libs grapnel-inspect`.
 * A handle is for one thread at a time. Nothing here is signal-safe. */
#pragma once

#include <grapnel/error.h>

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct grapnel_symbols;

/* What is unknown is NULL, or 0 for the line. Valid until the handle is closed. */
struct grapnel_location {
    const struct grapnel_location *outer; /* the function that this one was inlined into */
    const char *function;                 /* demangled, without parameters or clone suffixes */
    const char *symbol;                   /* as in the file */
    uint64_t function_offset;             /* for a named function that is not inlined */
    const char *file;
    unsigned line;
};

/* The address is a return address: look up the call before it. */
#define GRAPNEL_RETURN_ADDRESS 1U

/* Also finds the file's separate debug file, by build id or debug link. */
GRAPNEL_EXPORT enum grapnel_status grapnel_symbols_open(const char *path, struct grapnel_symbols **symbols,
                                                        struct grapnel_error *error);

/* `address` is as in the file, without the load bias. Gives the innermost function, even if nothing of it is known. */
GRAPNEL_EXPORT enum grapnel_status grapnel_symbols_lookup(struct grapnel_symbols *symbols, uint64_t address,
                                                          unsigned flags, const struct grapnel_location **location,
                                                          struct grapnel_error *error);

GRAPNEL_EXPORT void grapnel_symbols_close(struct grapnel_symbols *symbols);

#ifdef __cplusplus
}
#endif
