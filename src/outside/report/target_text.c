#include "outside/report/target_text.h"

#include "core/base/text.h"
#include "outside/report/safe_text.h"
#include "outside/report/sym_writer.h"
#include "outside/target/registers.h"

#include <inttypes.h>

enum {
    REGISTERS_PER_LINE = 3,
    MODULE_COLUMN = 20
};

static void page_address(struct page *page, uint64_t address)
{
    page_print(page, STYLE_FAINT, "0x%016" PRIx64 "  ", address);
}

void page_symbol(struct page *page, const struct module *module, const struct grapnel_symbol *symbol)
{
    page_address(page, symbol->address);
    safe_print(page->stream, module->short_name);
    fputc('!', page->stream);
    safe_print(page->stream, symbol->signature ?: symbol->name);
    const char *clone_or_version = text_after(symbol->symbol, symbol->name);
    if (clone_or_version && clone_or_version[0] && safe_is_plain(clone_or_version))
        page_print(page, STYLE_FAINT, " [%s]", clone_or_version);
    if (symbol->kind != GRAPNEL_SYMBOL_FUNCTION)
        page_print(page, STYLE_FAINT, " (%s)", sym_kind_name(symbol->kind));
    fputc('\n', page->stream);
}

void page_module(struct page *page, const struct target_module *module)
{
    const struct module *file = module->module;
    page_address(page, module->start);
    page_address(page, module->end);
    safe_print(page->stream, file->short_name);
    if (strcmp(file->path, file->short_name) != 0) {
        page_pad(page, (int)strlen(file->short_name), MODULE_COLUMN);
        safe_print(page->stream, file->path);
    }
    if (file->build_id.hex[0])
        page_print(page, STYLE_FAINT, "  %s", file->build_id.hex);
    fputc('\n', page->stream);
}

void page_place(struct page *page, const struct frame *frame)
{
    for (struct frame at = *frame; at.location; at.location = at.location->outer) {
        page_address(page, at.address);
        page_frame(page, &at, 0);
        fputc('\n', page->stream);
    }
}

static void page_register(struct page *page, const char *name, uint64_t value, unsigned *count)
{
    fputs(!*count ? "" : *count % REGISTERS_PER_LINE ? "  " : "\n", page->stream);
    fprintf(page->stream, "%*s", (int)(strlen(name) < 7 ? 7 - strlen(name) : 0), "");
    safe_print(page->stream, name);
    fprintf(page->stream, "=0x%016" PRIx64, value);
    ++*count;
}

void page_registers(struct page *page, const struct cpu *cpu, const struct target_thread *thread)
{
    unsigned count = 0;
    page_register(page, register_pc_name(cpu), thread->registers.pc, &count);
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (registers_know(&thread->registers, number) && register_name(cpu, number))
            page_register(page, register_name(cpu, number), thread->registers.value[number], &count);
    for (const struct named_register *other = thread->other_registers; other && other->name; other++)
        page_register(page, other->name, other->value, &count);
    fputc('\n', page->stream);
}

void page_memory(struct page *page, const struct memory_line *line, size_t unit)
{
    page_address(page, line->address);
    struct cursor bytes = cursor_over(line->bytes, line->readable, line->address);
    int digits = 2 * (int)unit;
    for (size_t at = 0; at < line->size; at += unit) {
        uint64_t value = cursor_unsigned(&bytes, unit);
        fputs(at ? " " : "", page->stream);
        if (bytes.failed)
            fprintf(page->stream, "%.*s", digits, "????????????????");
        else
            fprintf(page->stream, "%0*" PRIx64, digits, value);
    }
    if (unit == 1)
        fprintf(page->stream, "%*s  ", 3 * (int)(BYTES_PER_LINE - line->size), "");
    for (size_t at = 0; unit == 1 && at < line->size; at++)
        fputc(at >= line->readable                               ? '?'
              : line->bytes[at] >= ' ' && line->bytes[at] <= '~' ? line->bytes[at]
                                                                 : '.',
              page->stream);
    fputc('\n', page->stream);
}
