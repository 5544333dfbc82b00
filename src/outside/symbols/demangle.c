#include "outside/symbols/demangle.h"

#include "core/base/text.h"

#include <setjmp.h>
#include <string.h>

/* libiberty's header declares basename unless told that libc does. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

/* Templates can expand a short symbol without bound. */
enum {
    MAX_NAME = 16384
};

struct output {
    struct text text;
    jmp_buf when_full;
};

/* The demanglers cannot be told to stop, and a crafted name would keep them busy for years. */
static void append(const char *piece, size_t length, void *context)
{
    struct output *output = context;
    struct text *text = &output->text;
    if (length >= text->capacity - text->length)
        longjmp(output->when_full, 1);
    *(char *)mempcpy(text->data + text->length, piece, length) = '\0';
    text->length += length;
}

static bool demangle(const char *symbol, int options, struct output *output)
{
    if (!text_after(symbol, "_Z") && !text_after(symbol, "_R"))
        return false;
    if (setjmp(output->when_full))
        return output->text.length > 0;
    /* Rust first: its older names are valid C++ ones too. The other forms of these functions may exit. */
    if (rust_demangle_callback(symbol, 0, append, output))
        return true;
    output->text.length = 0;
    return cplus_demangle_v3_callback(symbol, options, append, output);
}

/* `*plain` is set if it is not mangled. */
static const char *demangle_into(struct arena *arena, const char *symbol, int options, char **plain)
{
    struct arena before = *arena;
    char *bare = arena_string(arena, symbol, strcspn(symbol, "@"));
    char name[MAX_NAME];
    struct output output;
    output.text = TEXT_IN(name);
    if (!bare || !demangle(bare, options, &output))
        return *plain = bare;
    arena_rewind(arena, before);
    return arena_string(arena, name, output.text.length);
}

const char *demangle_in_full(struct arena *arena, const char *symbol)
{
    char *plain = NULL;
    return demangle_into(arena, symbol, DMGL_ANSI | DMGL_PARAMS, &plain);
}

const char *demangle_function(struct arena *arena, const char *symbol)
{
    char *bare = NULL;
    const char *name = demangle_into(arena, symbol, DMGL_ANSI, &bare);
    if (!bare || !strchr(bare, '.'))
        return name;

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
