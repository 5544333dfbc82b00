#include "outside/symbols/demangle.h"

#include "core/base/macros.h"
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
    text_add_bytes(text, piece, length);
}

/* In Rust's v0 scheme, F or D, then G and a number, declare that many lifetimes. Where it prints nothing, libiberty
 * still counts through them all. The same letters occur in identifiers and hashes, where another would do as well: so
 * they are changed, and if the name can still be read, none of them was such a count. */
static bool may_count_for_ever(const char *symbol, struct output *output)
{
    const char base_62[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    const size_t most_digits = 2;
    char probe[MAX_NAME];
    bool is_changed = false;
    text_copy(probe, sizeof probe, symbol);
    for (char *at = probe; (at = strchr(at + 1, 'G'));) {
        if ((at[-1] == 'F' || at[-1] == 'D') && strspn(at + 1, base_62) > most_digits) {
            *at = 'H';
            is_changed = true;
        }
    }
    bool is_unreadable = is_changed && !rust_demangle_callback(probe, 0, append, output);
    output->text.length = 0;
    return is_unreadable;
}

static bool demangle(const char *symbol, int options, struct output *output)
{
    if ((!text_after(symbol, "_Z") && !text_after(symbol, "_R")) || strnlen(symbol, MAX_NAME) == MAX_NAME)
        return false;
    if (setjmp(output->when_full))
        return output->text.length > 0;
    if (text_after(symbol, "_R") && may_count_for_ever(symbol, output))
        return false;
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
    for (size_t i = 0; i < LENGTH_OF(suffixes); i++) {
        char *suffix = strstr(bare, suffixes[i]);
        if (suffix && suffix != bare)
            *suffix = '\0';
    }
    return bare;
}
