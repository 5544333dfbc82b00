#include "outside/symbols/dwarf/abbreviations.h"

#include "core/base/hash.h"

#include <dwarf.h>

/* Compilers give an entry some twenty. */
enum {
    MAX_ATTRIBUTES = 128
};

static enum attribute attribute_named(uint64_t name)
{
    // clang-format off
    switch (name) {
    case DW_AT_sibling:                                    return AT_SIBLING;
    case DW_AT_name:                                       return AT_NAME;
    case DW_AT_linkage_name: case DW_AT_MIPS_linkage_name: return AT_LINKAGE_NAME;
    case DW_AT_abstract_origin:                            return AT_ORIGIN;
    case DW_AT_specification:                              return AT_SPECIFICATION;
    case DW_AT_low_pc:                                     return AT_LOW_PC;
    case DW_AT_high_pc:                                    return AT_HIGH_PC;
    case DW_AT_ranges:                                     return AT_RANGES;
    case DW_AT_call_file:                                  return AT_CALL_FILE;
    case DW_AT_call_line:                                  return AT_CALL_LINE;
    case DW_AT_type:                                       return AT_TYPE;
    case DW_AT_artificial:                                 return AT_ARTIFICIAL;
    case DW_AT_upper_bound:                                return AT_UPPER_BOUND;
    case DW_AT_count:                                      return AT_COUNT;
    case DW_AT_language:                                   return AT_LANGUAGE;
    case DW_AT_stmt_list:                                  return AT_LINES;
    case DW_AT_comp_dir:                                   return AT_DIRECTORY;
    case DW_AT_str_offsets_base:                           return AT_STR_OFFSETS_BASE;
    case DW_AT_addr_base: case DW_AT_GNU_addr_base:        return AT_ADDR_BASE;
    case DW_AT_rnglists_base:                              return AT_RNGLISTS_BASE;
    case DW_AT_GNU_ranges_base:                            return AT_SPLIT_RANGES_BASE;
    case DW_AT_dwo_name: case DW_AT_GNU_dwo_name:          return AT_SPLIT_NAME;
    case DW_AT_GNU_dwo_id:                                 return AT_SPLIT_ID;
    default:                                               return AT_UNWANTED;
    }
    // clang-format on
}

struct abbreviations *abbreviations_at(struct dwarf_file *file, uint64_t offset, struct dwarf_format format)
{
    uint64_t key = hash_bytes(&format, sizeof format, offset);
    struct abbreviations *table = table_find(&file->abbreviation_tables, key);
    if (table)
        return table;
    table = table_add(&file->abbreviation_tables, key, arena_allocate(&file->module->arena, sizeof *table));
    if (!allocated(file->module->warnings, table))
        return NULL;
    *table = (struct abbreviations){
        .unread = dwarf_file_cursor(file, SECTION_ABBREV, offset), .file = file, .format = format};
    return table;
}

static void compile_steps(struct abbreviations *table, struct abbreviation *head, struct attribute_step *steps)
{
    struct cursor *cursor = &table->unread;
    for (size_t count = 0; count < MAX_ATTRIBUTES; count++) {
        uint64_t name = cursor_uleb(cursor);
        uint64_t form = cursor_uleb(cursor);
        if (!name && !form)
            return;
        struct attribute_step step = {
            .constant = form == DW_FORM_implicit_const ? cursor_sleb(cursor) : 1,
            .form = (uint32_t)form,
            .skip = head->tail,
            .attribute = (uint8_t)attribute_named(name),
            .size = form_size(table->format, form),
        };
        head->has_fixed_size &= step.size != FORM_SIZE_VARIES;
        head->size = (uint16_t)(head->size + step.size);
        head->tail = (uint16_t)(head->tail + step.size);
        if (step.attribute == AT_UNWANTED && step.size != FORM_SIZE_VARIES)
            continue;
        head->attributes |= 1U << step.attribute;
        head->tail = 0;
        steps[head->step_count++] = step;
    }
    cursor_fail(cursor);
}

static const struct abbreviation *compile(struct abbreviations *table)
{
    struct abbreviation head = {.tag = (uint32_t)cursor_uleb(&table->unread), .has_fixed_size = true};
    head.has_children = cursor_byte(&table->unread) == DW_CHILDREN_yes;
    struct attribute_step steps[MAX_ATTRIBUTES];
    uint64_t start = table->unread.address;
    compile_steps(table, &head, steps);
    if (table->unread.failed || !dwarf_file_spend(table->file, table->unread.address - start))
        return NULL;
    struct dwarf_module *module = table->file->module;
    struct abbreviation *compiled = arena_allocate(&module->arena, sizeof head + head.step_count * sizeof *steps);
    if (!allocated(module->warnings, compiled))
        return NULL;
    *compiled = head;
    memcpy(compiled->steps, steps, head.step_count * sizeof *steps);
    return compiled;
}

static bool make_room(struct abbreviations *table, uint64_t code)
{
    bool has_room = code < table->by_code.count || dwarf_file_spend(table->file, code - table->by_code.count);
    while (has_room && table->by_code.count <= code)
        has_room = allocated(table->file->module->warnings, VECTOR_ADD(&table->by_code, NULL));
    return has_room;
}

const struct abbreviation *abbreviations_read_until(struct abbreviations *table, uint64_t code)
{
    for (uint64_t next; (next = cursor_uleb(&table->unread));) {
        const struct abbreviation *abbreviation = compile(table);
        if (!abbreviation || !make_room(table, next))
            break;
        if (!table->by_code.items[next])
            table->by_code.items[next] = abbreviation;
        if (next == code)
            return abbreviation;
    }
    cursor_fail(&table->unread);
    return NULL;
}

void abbreviations_free(void *abbreviations)
{
    free(((struct abbreviations *)abbreviations)->by_code.items);
}
