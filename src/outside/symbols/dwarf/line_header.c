#include "outside/symbols/dwarf/line_header.h"

#include "core/base/macros.h"
#include "outside/symbols/dwarf/values.h"

#include <dwarf.h>
#include <limits.h>

static void add_name(struct line_header *header, bool is_file, struct source_name name, struct cursor *cursor)
{
    __typeof__(header->files) *names = is_file ? &header->files : &header->directories;
    struct dwarf_file *file = header->unit->file;
    if (!dwarf_file_spend(file, 1) || !allocated(file->module->warnings, VECTOR_ADD(names, name)))
        cursor_fail(cursor);
}

/* Before DWARF 5: numbered from 1, and ended by an empty name. */
static void read_plain_names(struct line_header *header, bool is_file, struct cursor *cursor)
{
    add_name(header, is_file, (struct source_name){0}, cursor);
    for (const char *text; (text = cursor_string(cursor))[0];) {
        struct source_name name = {.name = {(uintptr_t)text, DW_FORM_string}};
        if (is_file) {
            name.directory = cursor_uleb(cursor);
            cursor_uleb(cursor); /* when it was changed */
            cursor_uleb(cursor); /* its size */
        }
        add_name(header, is_file, name, cursor);
    }
}

/* DWARF 5: a description of the columns, and then the rows. */
static void read_described_names(struct line_header *header, bool is_file, struct cursor *cursor)
{
    uint8_t column_count = cursor_byte(cursor);
    struct cursor columns = *cursor;
    for (unsigned i = 0; i < 2U * column_count; i++)
        cursor_uleb(cursor);
    uint64_t count = cursor_uleb(cursor);
    if (count > cursor->left || !dwarf_file_spend(header->unit->file, count * column_count))
        cursor_fail(cursor);
    for (; count && !cursor->failed; count--) {
        struct source_name name = {0};
        struct cursor column = columns;
        for (unsigned i = 0; i < column_count; i++) {
            uint64_t content = cursor_uleb(&column);
            struct dwarf_value value = form_read(header->format, cursor, cursor_uleb(&column));
            name.name = content == DW_LNCT_path ? value : name.name;
            name.directory = content == DW_LNCT_directory_index ? value.number : name.directory;
        }
        add_name(header, is_file, name, cursor);
    }
}

bool line_header_read(struct line_header *header, const struct die *root)
{
    if (!die_has(root, AT_LINES))
        return false;
    struct dwarf_file *file = root->unit->file;
    struct dwarf_format *format = &header->format;
    header->unit = root->unit;
    header->build_directory = die_string(root, AT_DIRECTORY);
    *format = root->unit->format;

    struct cursor section = dwarf_file_cursor(file, SECTION_LINE, die_number(root, AT_LINES));
    header->program = dwarf_file_take_table(file, &section, format);
    cursor_take(&header->program, format->version >= 5 ? 2 : 0); /* the sizes of an address and of a segment */
    struct cursor cursor = cursor_split(&header->program, read_number(*format, &header->program, format->offset_size));
    header->instruction_size = cursor_byte(&cursor);
    cursor_take(&cursor, format->version >= 4 ? 2 : 1); /* operations per instruction, and default_is_stmt */
    header->line_base = (int8_t)cursor_signed(&cursor, 1);
    header->line_range = cursor_byte(&cursor);
    header->opcode_base = cursor_byte(&cursor);
    header->operand_counts = cursor_take(&cursor, (uint64_t)header->opcode_base - 1);
    for (int is_file = 0; is_file <= 1; is_file++)
        (format->version >= 5 ? read_described_names : read_plain_names)(header, is_file, &cursor);

    if (!cursor.failed && header->line_range)
        return true;
    dwarf_file_warn(file, SECTION_LINE, die_number(root, AT_LINES));
    return false;
}

/* Each part is within the one before it, unless it is absolute. */
static const char *join(struct dwarf_file *file, const char *const parts[3])
{
    char path[3 * (PATH_MAX + 1)];
    char *end = path;
    for (size_t i = 0; i < 3; i++) {
        if (!parts[i] || !parts[i][0])
            continue;
        end = parts[i][0] == '/' ? path : end;
        if (end > path && end[-1] != '/')
            *end++ = '/';
        end = mempcpy(end, parts[i], strnlen(parts[i], PATH_MAX));
    }
    const char *copy = arena_string(&file->module->arena, path, (size_t)(end - path));
    allocated(file->module->warnings, copy);
    return copy;
}

const char *line_header_path(struct line_header *header, uint64_t file)
{
    if (file >= header->files.count)
        return NULL;
    struct source_name *source = &header->files.items[file];
    if (source->path)
        return source->path;
    const char *name = value_string(header->unit, source->name);
    const char *directory = source->directory < header->directories.count
                                ? value_string(header->unit, header->directories.items[source->directory].name)
                                : NULL;
    /* In DWARF 5, directory 0 is the build directory itself. */
    const char *build_directory = directory && source->directory == 0 ? NULL : header->build_directory;
    return source->path = name ? join(header->unit->file, (const char *[]){build_directory, directory, name}) : NULL;
}

void line_header_free(struct line_header *header)
{
    free(header->directories.items);
    free(header->files.items);
}
