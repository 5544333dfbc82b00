#include "outside/symbols/typed_address.h"

#include "core/base/error.h"
#include "outside/support/files.h"
#include "outside/support/typed_text.h"
#include "outside/symbols/symbols.h"

#include <ctype.h>
#include <string.h>

static bool read_offset(const char *text, uint64_t *offset)
{
    const char *end = typed_number(text + 1 + strspn(text + 1, BLANKS), offset);
    return end && (!*end || *end == '/');
}

enum grapnel_status typed_address(struct grapnel_symbols *symbols, const char *text, uint64_t *address, bool *is_symbol,
                                  struct grapnel_error *error)
{
    const char *rest = typed_hex(text, address);
    *is_symbol = !rest || *rest;
    if (!*is_symbol)
        return GRAPNEL_OK;
    /* A name can have a plus of its own, as operator+ does. */
    const char *plus = strrchr(text, '+');
    uint64_t offset = 0;
    bool has_offset = plus && read_offset(plus, &offset);
    size_t name_length = has_offset ? (size_t)(plus - text) : strlen(text);
    enum grapnel_status status = GRAPNEL_NOT_FOUND;
    if (isalpha((unsigned char)text[0]) || strspn(text, "_(<")) {
        AUTO_FREE char *name = strndup(text, name_length);
        status = name ? symbols_address_of_typed(symbols, typed_trim(name), address, error) : FAIL_NO_MEMORY(error);
    }
    *address = status == GRAPNEL_OK ? *address + (has_offset ? offset : 0)
                                    : 0; /* NOLINT(clang-analyzer-unix.Malloc): AUTO_FREE */
    if (status != GRAPNEL_NOT_FOUND)
        return status;
    return FAIL(error, GRAPNEL_INVALID_ARGUMENT, "'", text, "' is neither an address nor a symbol of the file\n",
                "give one on each line: up to 16 hex digits as in 0x1a2b, or as in main+0x10");
}
