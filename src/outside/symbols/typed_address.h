/* Reads an address as a user gives it: in hex, or as SYMBOL, SYMBOL+OFFSET or the kernel's SYMBOL+OFFSET/SIZE. */
#pragma once

#include <grapnel/symbols.h>

/* `text` has no blanks at its ends. What can be read as hex is hex. An offset is decimal unless it begins with 0x.
 * SYMBOL may be demangled. GRAPNEL_INVALID_ARGUMENT if it is none of these. */
enum grapnel_status typed_address(struct grapnel_symbols *symbols, const char *text, uint64_t *address, bool *is_symbol,
                                  struct grapnel_error *error);
