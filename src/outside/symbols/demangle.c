#include "outside/symbols/demangle.h"

#include "core/base/text.h"

#include <string.h>

/* libiberty's header declares basename unless told that libc does. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

/* Templates can expand a short symbol without bound. */
enum {
    MAX_NAME = 8192
};

static void append(const char *piece, size_t length, void *text)
{
    text_add_bytes(text, piece, length);
}

const char *demangle_function(struct arena *arena, const char *symbol)
{
    char *bare = arena_string(arena, symbol, strcspn(symbol, "@"));
    if (!bare)
        return NULL;
    /* Rust first: its older names are valid C++ ones too. The other forms of these functions may exit. */
    char name[MAX_NAME];
    struct text text = TEXT_IN(name);
    if (rust_demangle_callback(bare, 0, append, &text))
        return arena_string(arena, name, sizeof name);
    text = TEXT_IN(name);
    if (text_after(bare, "_Z") && cplus_demangle_v3_callback(bare, DMGL_ANSI, append, &text))
        return arena_string(arena, name, sizeof name);

    /* Other languages have dots of their own, as in Go's main.run. */
    static const char *const suffixes[] = {".constprop.", ".isra.",      ".part.",        ".cold",   ".lto_priv.",
                                           ".llvm.",      ".localalias", ".specialized.", ".__uniq."};
    for (size_t i = 0; i < sizeof suffixes / sizeof *suffixes; i++) {
        char *suffix = strstr(bare, suffixes[i]);
        if (suffix && suffix != bare)
            *suffix = '\0';
    }
    return bare;
}
