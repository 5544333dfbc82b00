#include "outside/analysis/preload/inlined.h"

#include "core/base/macros.h"
#include "outside/analysis/preload/explain.h"
#include "outside/support/shortage.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

enum {
    MAX_DEPTH = 256
};

/* What a module's debug information shows of one overridden function. */
struct sign {
    const struct override *override;
    uint64_t inlined_at; /* a copy that matters, or 0 */
    bool has_copies;
    bool is_marked;  /* as inlined somewhere. A copy that came down to a constant leaves only this. */
    unsigned bodies; /* more than one means clones or parts, which have that mark too */
};

struct search {
    struct survey *survey;
    const struct binary *binary;
    struct table signs; /* by override */
    struct arena arena;
};

static bool has_flag(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    bool flag = false;
    return dwarf_formflag(dwarf_attr_integrate(entry, name, &attribute), &flag) == 0 && flag;
}

static const struct override *override_of(const struct search *search, Dwarf_Die *entry)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr_integrate(entry, DW_AT_linkage_name, &attribute));
    name = name ? name : dwarf_diename(entry);
    const struct override *override = name ? library_find(search->survey->library, name) : NULL;
    return override && override->versions ? override : NULL;
}

/* _FORTIFY_SOURCE's wrappers are artificial, and do call the function. A static one may just have the same name. */
static bool stands_for(const struct search *search, Dwarf_Die *entry, const struct override *override)
{
    const struct use *use = binary_use(search->binary, override);
    bool is_elsewhere = override->is_known && !(use && use->definition && override->verdict->problems.count);
    return !has_flag(entry, DW_AT_artificial) &&
           (has_flag(entry, DW_AT_external) || (use && use->definition && use->definition->is_exported) ||
            (!is_elsewhere && !override->is_called_by_library));
}

static struct sign *sign_of(struct search *search, Dwarf_Die *entry)
{
    const struct override *override = override_of(search, entry);
    struct sign *sign = override ? table_find(&search->signs, (uintptr_t) override) : NULL;
    if (sign || !override || !stands_for(search, entry, override))
        return sign;
    sign = table_add(&search->signs, (uintptr_t) override, arena_allocate(&search->arena, sizeof *sign));
    search->survey->result->is_out_of_memory |= !sign;
    if (sign)
        sign->override = override;
    return sign;
}

static void consider_copy(struct search *search, Dwarf_Die *entry, Dwarf_Die *function)
{
    struct sign *sign = sign_of(search, entry);
    if (!sign)
        return;
    sign->has_copies = true;
    /* An overridden function runs only if the library goes on to it; and gcc inlines a function's parts into itself. */
    const struct override *holder = function ? override_of(search, function) : NULL;
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    if (!sign->inlined_at && holder != sign->override && (!holder || search->survey->library->calls_originals) &&
        dwarf_ranges(entry, 0, &base, &start, &end) > 0)
        sign->inlined_at = start;
}

static void consider_function(struct search *search, Dwarf_Die *entry)
{
    Dwarf_Attribute attribute;
    Dwarf_Word how = DW_INL_not_inlined;
    dwarf_formudata(dwarf_attr(entry, DW_AT_inline, &attribute), &how);
    bool is_marked = how == DW_INL_inlined || how == DW_INL_declared_inlined;
    struct sign *sign = is_marked || dwarf_hasattr(entry, DW_AT_abstract_origin) ? sign_of(search, entry) : NULL;
    if (sign) {
        sign->is_marked |= is_marked;
        sign->bodies += !is_marked;
    }
}

static void search_below(struct search *search, Dwarf_Die *parent, Dwarf_Die *function, int depth)
{
    Dwarf_Die entry;
    for (int end = depth < MAX_DEPTH ? dwarf_child(parent, &entry) : 1; !end; end = dwarf_siblingof(&entry, &entry)) {
        int tag = dwarf_tag(&entry);
        if (tag == DW_TAG_inlined_subroutine)
            consider_copy(search, &entry, function);
        if (tag == DW_TAG_subprogram)
            consider_function(search, &entry);
        if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
            tag == DW_TAG_namespace)
            search_below(search, &entry, tag == DW_TAG_subprogram ? &entry : function, depth + 1);
    }
}

static bool defines_any(const struct binary *binary)
{
    VECTOR_FOR_EACH (use, &binary->uses)
        if ((*use)->definition && (*use)->override->versions)
            return true;
    return false;
}

/* A distribution's debug files are large, and its builds do not inline across libraries. */
static void search_binary(struct search *search)
{
    const struct binary *binary = search->binary;
    if (!binary->is_read || (binary->debug_origin == DEBUG_FROM_PACKAGE && !defines_any(binary)))
        return;
    CLEANUP(linked_file_close) struct linked_file linked = {0};
    bool is_open = binary->has_dwarf && linked_file_open_module(&linked, binary->module, true);
    Dwarf *dwarf = is_open ? dwarf_begin_elf(linked.debug.elf ?: linked.file.elf, DWARF_C_READ, NULL) : NULL;
    struct preload_result *result = search->survey->result;
    if (!dwarf && defines_any(binary))
        result_add_path(result, &result->without_debug_info, binary->module->path);
    Dwarf_Die root;
    Dwarf_Die split;
    uint8_t type = 0;
    for (Dwarf_CU *unit = NULL; dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, &type, &root, &split) == 0;)
        search_below(search, type == DW_UT_skeleton && split.addr ? &split : &root, NULL, 0);
    dwarf_end(dwarf);
}

void inlined_search(struct survey *survey)
{
    VECTOR_FOR_EACH (load, &survey->tree.loads) {
        struct search search = {.survey = survey, .binary = (*load)->binary};
        if (((*load)->flags & (LOAD_OF_LIBRARY | LOAD_WITHOUT_LIBRARY)) || search.binary->is_libc ||
            !result_is_news(survey->result, search.binary, 0, "searched"))
            continue;
        shortage_would_crash = true; /* libdw does not check */
        search_binary(&search);
        shortage_would_crash = false;
        for (size_t i = 0; i < search.signs.capacity; i++) {
            const struct sign *sign = search.signs.entries[i].value;
            if (sign && (sign->inlined_at || (sign->is_marked && !sign->has_copies && sign->bodies <= 1)))
                finding_explain(survey->result, &(struct finding){.cause = CAUSE_INLINED,
                                                                  .override = sign->override,
                                                                  .binary = search.binary,
                                                                  .inlined_at = sign->inlined_at});
        }
        table_free(&search.signs, NULL);
        arena_free(&search.arena);
    }
}
