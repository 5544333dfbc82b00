#include "outside/symbols/dwarf_index.h"

#include "core/base/error.h"
#include "outside/symbols/range_index.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

/* Bounds the recursion over a damaged file. */
enum {
    MAX_NESTING = 256
};

struct unit {
    Dwarf_Die die;      /* has the ranges and the line table */
    Dwarf_Die contents; /* the same, or its other half in a .dwo file */
    bool is_indexed;
    struct range_index ranges;
    VECTOR(Dwarf_Die) functions;
};

struct dwarf_index {
    Dwarf *dwarf;
    struct range_index ranges;
    VECTOR(struct unit) units;
};

/* Returns how many it added, or -1 when out of memory. */
static int add_ranges(struct range_index *index, Dwarf_Die *die, size_t item)
{
    int count = 0;
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        /* Linkers leave the code that they discarded at 0 or 1. */
        if (start <= 1 || start >= end)
            continue;
        if (!range_index_add(index, start, end, 0, item))
            return -1;
        count++;
    }
    return count;
}

enum grapnel_status dwarf_index_build(const struct elf_file *file, struct dwarf_index **index,
                                      struct grapnel_error *error)
{
    *index = NULL;
    Dwarf *dwarf = elf_file_has_dwarf(file) ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL) : NULL;
    if (!dwarf)
        return GRAPNEL_OK;
    struct dwarf_index *made = *index = calloc(1, sizeof *made);
    if (!made) {
        dwarf_end(dwarf);
        return FAIL_NO_MEMORY(error);
    }
    made->dwarf = dwarf;

    struct unit unit = {0};
    uint8_t type = 0;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, &type, &unit.die, NULL) == 0;) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        int added = add_ranges(&made->ranges, &unit.die, made->units.count);
        if (added < 0 || (added && !VECTOR_ADD(&made->units, unit)))
            return FAIL_NO_MEMORY(error);
    }
    range_index_finish(&made->ranges);
    return GRAPNEL_OK;
}

/* Functions hide at any depth: in namespaces, and in the classes local to other functions. */
static bool add_functions(struct unit *unit, Dwarf_Die *parent, unsigned depth)
{
    Dwarf_Die die;
    if (depth == MAX_NESTING || dwarf_child(parent, &die) != 0)
        return true;
    do {
        int tag = dwarf_tag(&die);
        int added = tag == DW_TAG_subprogram ? add_ranges(&unit->ranges, &die, unit->functions.count) : 0;
        if (added < 0 || (added && !VECTOR_ADD(&unit->functions, die)))
            return false;
        bool may_hold_functions = tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
                                  tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
                                  tag == DW_TAG_union_type || tag == DW_TAG_lexical_block;
        if (may_hold_functions && !add_functions(unit, &die, depth + 1))
            return false;
    } while (dwarf_siblingof(&die, &die) == 0);
    return true;
}

static bool index_unit(struct unit *unit)
{
    uint8_t type = 0;
    if (dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &unit->contents, NULL, NULL, NULL) != 0 ||
        type != DW_UT_skeleton || !unit->contents.addr)
        unit->contents = unit->die;
    unit->is_indexed = true;
    bool is_whole = add_functions(unit, &unit->contents, 0);
    if (!is_whole)
        range_index_free(&unit->ranges);
    range_index_finish(&unit->ranges);
    return is_whole;
}

static const char *string_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static bool number_attribute(Dwarf_Die *die, unsigned name, Dwarf_Word *value)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), value) == 0;
}

static const char *function_name(Dwarf_Die *die)
{
    const char *name = string_attribute(die, DW_AT_linkage_name);
    name = name ? name : string_attribute(die, DW_AT_MIPS_linkage_name);
    return name ? name : string_attribute(die, DW_AT_name);
}

static void set_file(struct unit *unit, const char *file, struct arena *arena, struct grapnel_location *location)
{
    const char *directory = string_attribute(&unit->die, DW_AT_comp_dir);
    location->file = file;
    if (file && file[0] != '/' && directory && directory[0] == '/')
        location->file = arena_print(arena, "%s/%s", directory, strncmp(file, "./", 2) == 0 ? file + 2 : file);
}

static void set_call_place(struct unit *unit, Dwarf_Die *call, struct arena *arena, struct grapnel_location *caller)
{
    Dwarf_Word number = 0;
    Dwarf_Files *files = NULL;
    if (number_attribute(call, DW_AT_call_line, &number))
        caller->line = (unsigned)number;
    if (number_attribute(call, DW_AT_call_file, &number) && dwarf_getsrcfiles(&unit->die, &files, NULL) == 0)
        set_file(unit, dwarf_filesrc(files, number, NULL, NULL), arena, caller);
}

/* The call inlined directly in `scope` that holds `address`. */
static bool find_inlined_call(Dwarf_Die *scope, uint64_t address, unsigned depth, Dwarf_Die *call)
{
    Dwarf_Die die;
    if (depth == MAX_NESTING || dwarf_child(scope, &die) != 0)
        return false;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&die, address) == 1) {
            *call = die;
            return true;
        }
        if (tag == DW_TAG_lexical_block && find_inlined_call(&die, address, depth + 1, call))
            return true;
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

struct grapnel_location *dwarf_index_locate(struct dwarf_index *index, uint64_t address, struct arena *arena,
                                            struct grapnel_location *outermost, uint64_t *function_start)
{
    const struct range *range = range_index_find(&index->ranges, address);
    if (!range)
        return outermost;
    struct unit *unit = &index->units.items[range->item];
    if (!unit->is_indexed && !index_unit(unit))
        return NULL;

    struct grapnel_location *location = outermost;
    if ((range = range_index_find(&unit->ranges, address))) {
        Dwarf_Die scope = unit->functions.items[range->item];
        location->symbol = function_name(&scope);
        *function_start = range->start;
        for (unsigned depth = 0; depth < MAX_NESTING && find_inlined_call(&scope, address, 0, &scope); depth++) {
            struct grapnel_location *inner = arena_allocate(arena, sizeof *inner);
            if (!inner)
                return NULL;
            set_call_place(unit, &scope, arena, location);
            *inner = (struct grapnel_location){.outer = location, .symbol = function_name(&scope)};
            location = inner;
        }
    }
    Dwarf_Line *line = dwarf_getsrc_die(&unit->die, address);
    int number = 0;
    if (line && dwarf_lineno(line, &number) == 0) {
        location->line = (unsigned)number;
        set_file(unit, dwarf_linesrc(line, NULL, NULL), arena, location);
    }
    return location;
}

void dwarf_index_free(struct dwarf_index *index)
{
    if (!index)
        return;
    VECTOR_FOR_EACH (unit, &index->units) {
        range_index_free(&unit->ranges);
        free(unit->functions.items);
    }
    free(index->units.items);
    range_index_free(&index->ranges);
    dwarf_end(index->dwarf);
    free(index);
}
