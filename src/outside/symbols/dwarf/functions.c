#include "outside/symbols/dwarf/functions.h"

#include "core/base/macros.h"
#include "outside/symbols/dwarf/ranges.h"
#include "outside/symbols/dwarf/values.h"

#include <dwarf.h>

enum {
    MAX_NESTING = 4096,
    NEARBY_SCOPES = 6
};

/* Stands for the scope inside a nested function, which is indexed by itself. */
#define NO_SCOPE UINT32_MAX

static struct warnings *warnings_of(const struct dwarf_unit *unit)
{
    return unit->file->module->warnings;
}

static void add_function(struct function_table *table, const struct die *die, uint64_t offset)
{
    size_t number = table->functions.count;
    if (allocated(warnings_of(table->unit), VECTOR_ADD(&table->functions, (struct function){.offset = offset})) &&
        !die_add_ranges(die, &table->ranges, 0, number))
        table->functions.count--;
}

/* Functions can hide in types and in other functions, as gcc's lambdas do. But few do, so the first reading jumps
 * over whatever it can, and all is read only if an address is then not found. */
static void read_functions(struct function_table *table)
{
    struct dwarf_unit *unit = table->unit;
    bool may_jump = table->extent == FUNCTIONS_UNREAD;
    function_table_free(table);
    *table = (struct function_table){.unit = unit, .extent = FUNCTIONS_ALL};
    struct cursor cursor = unit->entries;
    if (!dwarf_file_spend(unit->file, cursor.left))
        return;
    while (cursor.left) {
        uint64_t offset = cursor.address;
        const struct abbreviation *abbreviation = die_begin(unit, &cursor);
        if (!abbreviation)
            continue;
        bool is_function = abbreviation->tag == DW_TAG_subprogram && abbreviation_has_code(abbreviation);
        bool can_jump = may_jump && abbreviation_has(abbreviation, AT_SIBLING) &&
                        abbreviation->tag != DW_TAG_namespace && abbreviation->tag != DW_TAG_module;
        if (!is_function && !can_jump) {
            die_skip(unit, abbreviation, &cursor);
            continue;
        }
        struct die die;
        die_read(unit, abbreviation, &cursor, &die);
        if (is_function && !cursor.failed)
            add_function(table, &die, offset);
        if (can_jump && die_jump_to_sibling(&die, &cursor))
            table->extent = FUNCTIONS_OUTER;
    }
    if (cursor.failed)
        dwarf_file_warn(unit->file, SECTION_INFO, unit->offset);
    allocated(warnings_of(unit), range_index_finish(&table->ranges));
}

struct function *function_table_find(struct function_table *table, uint64_t address, uint64_t *start)
{
    const struct span *span;
    while (!(span = range_index_find(&table->ranges, address)) && table->extent != FUNCTIONS_ALL)
        read_functions(table);
    if (!span)
        return NULL;
    *start = range_of(&table->ranges, span)->start;
    return &table->functions.items[span->item];
}

/* Gives the scope that the call's children are in. */
static uint32_t add_call(struct function *function, const struct die *die, uint64_t offset, uint32_t caller)
{
    uint32_t number = (uint32_t)function->scopes.count;
    /* A call has no name of its own, so its entry need not be read again. */
    if (die_has(die, AT_ORIGIN) && form_is_within_unit(die->values[AT_ORIGIN].form))
        offset = die->unit->offset + die_number(die, AT_ORIGIN);
    struct scope call = {.offset = offset,
                         .caller_distance = number - caller,
                         .call_file = die_has(die, AT_CALL_FILE) ? (uint32_t)die_number(die, AT_CALL_FILE) : UINT32_MAX,
                         .call_line = (uint32_t)die_number(die, AT_CALL_LINE)};
    if (!allocated(warnings_of(die->unit), VECTOR_ADD(&function->scopes, call)))
        return NO_SCOPE;
    /* A call comes after its caller, so its number ranks it above. */
    die_add_ranges(die, &function->ranges, number, number);
    return number;
}

static void read_calls(struct function *function, const struct die *root)
{
    struct dwarf_unit *unit = root->unit;
    struct cursor cursor = root->rest;
    uint32_t scope_at_depth[MAX_NESTING];
    scope_at_depth[0] = 0;
    for (size_t depth = 1; depth && cursor.left;) {
        uint64_t offset = cursor.address;
        const struct abbreviation *abbreviation = die_begin(unit, &cursor);
        if (!abbreviation) {
            depth--;
            continue;
        }
        uint32_t scope = abbreviation->tag == DW_TAG_subprogram ? NO_SCOPE : scope_at_depth[depth - 1];
        if (abbreviation->tag == DW_TAG_inlined_subroutine && scope != NO_SCOPE) {
            struct die die;
            die_read(unit, abbreviation, &cursor, &die);
            scope = add_call(function, &die, offset, scope);
        } else {
            die_skip(unit, abbreviation, &cursor);
        }
        if (abbreviation->has_children && depth == MAX_NESTING)
            cursor_fail(&cursor);
        else if (abbreviation->has_children)
            scope_at_depth[depth++] = scope;
    }
    if (cursor.failed)
        dwarf_file_warn(unit->file, SECTION_INFO, root->rest.address);
    dwarf_file_spend(unit->file, LESSER(cursor.address - root->rest.address, unit->file->module->allowance));
    allocated(warnings_of(unit), range_index_finish(&function->ranges));
}

struct scope *function_scope_at(struct function_table *table, struct function *function, uint64_t address)
{
    struct dwarf_unit *unit = table->unit;
    if (!function->scopes.count) {
        struct die die;
        if (!allocated(warnings_of(unit), VECTOR_ADD(&function->scopes, (struct scope){.offset = function->offset})))
            return NULL;
        if (dwarf_file_spend(unit->file, 1) && die_at(unit, function->offset, &die) && die.abbreviation->has_children)
            read_calls(function, &die);
    }
    __builtin_prefetch(function->scopes.items);
    const struct span *span = range_index_find(&function->ranges, address);
    size_t innermost = span ? span->item : 0;
    /* Its callers mostly lie just before it. */
    for (size_t back = 0; back <= LESSER(innermost, (size_t)NEARBY_SCOPES); back += 2)
        __builtin_prefetch(&function->scopes.items[innermost - back]);
    return &function->scopes.items[innermost];
}

const char *scope_name(struct function_table *table, struct scope *scope)
{
    struct die die;
    if (!scope->is_named && die_at(table->unit, scope->offset, &die))
        scope->name = die_function_name(&die);
    scope->is_named = true;
    /* Whoever asks will read it, and its cache miss can pass while the callers are found. */
    __builtin_prefetch(scope->name);
    return scope->name;
}

void function_table_free(struct function_table *table)
{
    VECTOR_FOR_EACH (function, &table->functions) {
        free(function->scopes.items);
        range_index_free(&function->ranges);
    }
    free(table->functions.items);
    range_index_free(&table->ranges);
}
