/* GNU addr2line's output. */
#include "core/base/text.h"
#include "outside/report/safe_text.h"
#include "outside/report/sym_writer.h"
#include "outside/symbols/demangle.h"

#include <string.h>

/* A name is demangled, measured and checked once, however often it is printed. */
struct printed_name {
    const char *text;
    size_t length;
    bool is_plain;
};

const char *sym_kind_name(enum grapnel_symbol_kind kind)
{
    static const char *const names[] = {
        [GRAPNEL_SYMBOL_FUNCTION] = "function", [GRAPNEL_SYMBOL_INDIRECT_FUNCTION] = "indirect function",
        [GRAPNEL_SYMBOL_DATA] = "data",         [GRAPNEL_SYMBOL_THREAD_LOCAL] = "thread-local",
        [GRAPNEL_SYMBOL_ABSOLUTE] = "absolute",
    };
    return names[kind];
}

static void put(struct sym_writer *writer, const char *text)
{
    for (; *text; text++)
        putc_unlocked(*text, writer->stream);
}

static const char *spell_function(struct sym_writer *writer, const char *symbol)
{
    bool is_generated = !symbols_file(writer->module->symbols)->elf;
    const char *version = strchr(symbol, '@');
    return is_generated             ? symbol
           : writer->style.demangle ? demangle_in_full(&writer->arena, symbol)
           : version                ? arena_string(&writer->arena, symbol, (size_t)(version - symbol))
                                    : symbol;
}

static const char *spell_file(struct sym_writer *writer, const char *path)
{
    return writer->style.basenames ? text_file_name(path) : path;
}

static void put_name(struct sym_writer *writer, const char *name, struct table *known,
                     const char *spell(struct sym_writer *writer, const char *name))
{
    struct printed_name *printed = name ? table_find(known, (uintptr_t)name) : NULL;
    if (name && !printed) {
        const char *text = spell(writer, name);
        printed = text ? table_add(known, (uintptr_t)name, arena_allocate(&writer->arena, sizeof *printed)) : NULL;
        if (printed)
            *printed = (struct printed_name){text, strlen(text), safe_is_plain(text)};
        writer->failed |= !printed;
    }
    if (!printed || !printed->length)
        put(writer, "??");
    else if (printed->is_plain)
        fwrite_unlocked(printed->text, 1, printed->length, writer->stream);
    else
        safe_print(writer->stream, printed->text);
}

/* printf would take as long as the look-up. */
static inline void put_number(struct sym_writer *writer, uint64_t value, unsigned base, unsigned width)
{
    char digits[sizeof "18446744073709551615"];
    char *end = digits + sizeof digits;
    char *first = end;
    for (; value || first > end - width; value /= base)
        *--first = "0123456789abcdef"[value % base];
    fwrite_unlocked(first, 1, (size_t)(end - first), writer->stream);
}

static void put_address(struct sym_writer *writer, uint64_t address)
{
    put(writer, "0x");
    put_number(writer, address, 16, writer->address_digits);
}

static void put_location(struct sym_writer *writer, const struct grapnel_location *location, unsigned discriminator)
{
    if (writer->style.functions) {
        put_name(writer, location->symbol, &writer->functions, spell_function);
        put(writer, writer->style.pretty ? " at " : "\n");
    }
    put_name(writer, location->file, &writer->files, spell_file);
    put(writer, location->line ? ":" : ":?");
    if (location->line)
        put_number(writer, location->line, 10, 1);
    if (location->line && discriminator) {
        put(writer, " (discriminator ");
        put_number(writer, discriminator, 10, 1);
        put(writer, ")");
    }
    put(writer, "\n");
}

static void write_address(struct sym_writer *writer, const struct frame *frame)
{
    const struct addr2line_style *style = &writer->style;
    if (style->addresses) {
        put_address(writer, frame->address);
        put(writer, style->pretty ? ": " : "\n");
    }
    const struct grapnel_location *location = frame->location;
    if (!location->symbol && !location->file && !location->outer) {
        put(writer, !style->functions ? "??:0\n" : style->pretty ? "?? ??:0\n" : "??\n??:0\n");
        return;
    }
    /* addr2line repeats the innermost discriminator for each caller. */
    unsigned discriminator = location->discriminator;
    put_location(writer, location, discriminator);
    while (style->inlines && (location = location->outer)) {
        put(writer, style->pretty ? " (inlined by) " : "");
        put_location(writer, location, discriminator);
    }
}

static bool write_symbol(const struct grapnel_symbol *symbol, void *context)
{
    struct sym_writer *writer = context;
    put_address(writer, symbol->address);
    put(writer, " ");
    safe_print(writer->stream, symbol->signature ? symbol->signature : symbol->name);
    /* Clones and versions of one function would look alike. */
    const char *suffix = text_after(symbol->symbol, symbol->name);
    if (suffix && *suffix) {
        put(writer, " [");
        safe_print(writer->stream, suffix);
        put(writer, "]");
    }
    if (symbol->kind != GRAPNEL_SYMBOL_FUNCTION)
        fprintf(writer->stream, " (%s)", sym_kind_name(symbol->kind));
    if (symbol->section) {
        put(writer, " in ");
        safe_print(writer->stream, symbol->section);
    }
    put(writer, "\n");
    return !ferror(writer->stream);
}

static void begin(struct sym_writer *writer, const char *subject)
{
    (void)subject;
    bool is_32_bit = elf_file_header(symbols_file(writer->module->symbols)).e_ident[EI_CLASS] == ELFCLASS32;
    writer->address_digits = is_32_bit ? 8 : 16;
}

static bool end(struct sym_writer *writer)
{
    table_free(&writer->functions, NULL);
    table_free(&writer->files, NULL);
    arena_free(&writer->arena);
    return !writer->failed;
}

const struct sym_format sym_text = {
    "text", GRAPNEL_RAW_NAMES | SYMBOLS_AS_ADDR2LINE, true, begin, write_address, write_symbol, end,
};
