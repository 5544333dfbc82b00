/* Plans the patches for an executable's calls into libraries, and for any module's calls of the hooks of
 * -finstrument-functions. What changes is each instruction that calls through an import slot, in the PLT or elsewhere.
 */
#include "outside/analysis/trace/plan.h"

#include "core/arch/host.h"
#include "core/arch/references.h"
#include "core/base/hash.h"
#include "core/base/macros.h"
#include "core/unwind/whole_function.h"
#include "outside/analysis/trace/file_module.h"
#include "outside/analysis/trace/special_functions.h"

struct import {
    const char *symbol;
    enum trace_patch_kind kind;
    const struct module_plan *definer;
    bool is_traced_there;
    bool is_decided;
    bool is_listed;    /* as skipped */
    uint32_t function; /* 0 to leave it alone */
};

struct imports {
    struct surroundings surroundings;
    struct planning *planning;
    struct table by_slot, by_name;
    struct table sites; /* a set of those that have been considered */
    uint64_t low, high;
};

static void add_import(struct imports *imports, uint64_t slot, const char *symbol, enum trace_patch_kind kind)
{
    struct planning *planning = imports->planning;
    struct import *import = table_find(&imports->by_name, hash_string(symbol, 0));
    if (!import && (import = table_add(&imports->by_name, hash_string(symbol, 0),
                                       arena_allocate(&planning->arena, sizeof *import))))
        *import = (struct import){.symbol = symbol, .kind = kind};
    planning->is_out_of_memory |= !table_find(&imports->by_slot, slot) && !table_add(&imports->by_slot, slot, import);
    imports->low = LESSER(imports->low, slot);
    imports->high = GREATER(imports->high, slot);
}

static void list_imports(struct imports *imports, bool wants_calls, bool wants_hooks)
{
    struct planning *planning = imports->planning;
    struct dynamic dynamic = planning->linked.dynamic;
    struct cpu without_data = HOST_CPU; /* a pointer in data is the program's to change and to compare */
    without_data.data_relocation = HOST_CPU.address_relocation;
    for (struct dynamic_import import; dynamic_next_import(&dynamic, &without_data, &import);) {
        const char *symbol = dynamic_import_name(&dynamic, &import);
        unsigned type = ELF64_ST_TYPE(import.symbol.entry.st_info);
        enum trace_patch_kind kind = !strcmp(symbol, "__cyg_profile_func_enter")  ? PATCH_SAYS_ENTER
                                     : !strcmp(symbol, "__cyg_profile_func_exit") ? PATCH_SAYS_EXIT
                                                                                  : PATCH_CALL_SITE;
        planning->has_instrumentation |= wants_hooks && kind == PATCH_SAYS_ENTER;
        if (import.symbol.entry.st_shndx == SHN_UNDEF &&
            (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE) &&
            (kind == PATCH_CALL_SITE ? wants_calls && !special_is_no_function(symbol) : wants_hooks))
            add_import(imports, import.offset, symbol, kind);
    }
}

static void find_definers(const struct imports *imports)
{
    VECTOR_FOR_EACH (library, &imports->planning->plan->libraries) {
        CLEANUP(linked_file_close) struct linked_file linked;
        bool is_open = linked_file_open_module(&linked, (*library)->module, false);
        for (size_t i = 0; is_open && i < imports->by_name.capacity; i++) {
            struct import *import = imports->by_name.entries[i].value;
            struct dynamic_symbol symbol = {0};
            if (import && !import->definer &&
                dynamic_next_export(&linked.dynamic, import->symbol, dynamic_hash(import->symbol), &symbol)) {
                import->definer = *library;
                import->is_traced_there = table_find(&(*library)->entries, symbol.entry.st_value);
            }
        }
    }
}

static void decide(struct planning *planning, struct import *import)
{
    import->is_decided = true;
    const struct module_plan *definer = import->definer ? import->definer : planning->plan;
    struct candidate candidate = {definer->module->path, false, import->symbol,
                                  module_function_name(&planning->arena, import->symbol)};
    planning->is_out_of_memory |= !candidate.function;
    if (!candidate.function || !selection_chooses(planning->selection, CHOOSE_CALLS, &candidate) ||
        selection_leaves_out(planning->selection, &candidate) || import->is_traced_there)
        return;
    import->function =
        catalogue_add(planning->catalogue, (struct catalogued_function){candidate.function, import->symbol,
                                                                        definer->number, 0, ROLE_NONE, false, true});
}

/* Where a slot that is no import's leads. Linkers sort these relocations, and some leave the slot itself empty. */
static uint64_t own_target_of(const struct linked_file *linked, uint64_t slot)
{
    struct cursor table = linked->dynamic.relative_relocations;
    for (size_t low = 0, high = table.left / sizeof(Elf64_Rela); low < high;) {
        Elf64_Rela middle;
        size_t index = (low + high) / 2;
        memcpy(&middle, table.data + index * sizeof middle, sizeof middle);
        if (middle.r_offset == slot)
            return (uint64_t)middle.r_addend;
        if (middle.r_offset < slot)
            low = index + 1;
        else
            high = index;
    }
    struct cursor word = image_bytes_from(&linked->laid_out.image, slot);
    return cursor_unsigned(&word, sizeof slot);
}

static struct reference_search search_from(const struct imports *imports, uint64_t address)
{
    return (struct reference_search){.code = image_bytes_from(&imports->planning->linked.laid_out.image, address),
                                     .low = imports->low,
                                     .size = imports->high - imports->low + 1};
}

static bool never_returns(const struct surroundings *surroundings, uint64_t address, bool is_slot)
{
    const struct imports *imports = (const struct imports *)surroundings;
    const struct linked_file *linked = &imports->planning->linked;
    struct reference_search start = search_from(imports, address);
    start.code.left = LESSER(start.code.left, (size_t)HOST_PLT_HEAD);
    struct code_reference jump = {.to = address};
    bool is_plt = !is_slot && code_next_far_reference(&start, &jump) && jump.kind == REFERENCE_THROUGH;
    const struct import *import = is_slot || is_plt ? table_find(&imports->by_slot, jump.to) : NULL;
    if (import)
        return special_never_returns(import->symbol);
    return code_never_returns(
        whole_function_at(&linked->laid_out.image, is_slot ? own_target_of(linked, address) : address));
}

static void skip_site(struct planning *planning, struct import *import)
{
    struct catalogued_function function = catalogue_get(planning->catalogue, import->function);
    if (import->function && !import->is_listed)
        skipped_add(&planning->skipped, function.module, function.name,
                    "some of its calls are through a pointer that the program may keep; trace it with -f MODULE!NAME");
    import->is_listed = true;
}

static void consider_site(struct imports *imports, const struct code_reference *reference)
{
    struct planning *planning = imports->planning;
    struct import *import = reference->kind >= REFERENCE_THROUGH ? table_find(&imports->by_slot, reference->to) : NULL;
    if (!import || reference->to > UINT32_MAX)
        return;
    struct cursor function = whole_function_at(&planning->linked.laid_out.image, reference->from);
    if (table_find(&imports->sites, reference->from) || !code_confirms_reference(function, reference))
        return;
    planning->is_out_of_memory |= !table_add(&imports->sites, reference->from, import);
    unsigned uses = reference->kind == REFERENCE_LOAD ? code_uses_of_load(function, reference, &imports->surroundings)
                                                      : POINTER_IS_CALLED;
    if (!(uses & POINTER_IS_CALLED))
        return;
    if (import->kind == PATCH_CALL_SITE && !import->is_decided)
        decide(planning, import);
    if (uses & POINTER_IS_KEPT)
        skip_site(planning, import);
    else if (import->function || import->kind != PATCH_CALL_SITE)
        planning_add_patch(planning, (struct trace_patch){(uint32_t)reference->operand, (uint32_t)reference->to,
                                                          import->function, (uint8_t)import->kind, sizeof(int32_t), 0});
}

void plan_imports(struct planning *planning)
{
    const struct module_plan *plan = planning->plan;
    const struct image *image = &planning->linked.laid_out.image;
    struct file_module file = file_module_over(image, 0, 0);
    struct imports imports = {.surroundings = {&file.module, never_returns}, .planning = planning, .low = UINT64_MAX};
    if (!special_why_module_untraceable(&planning->linked))
        list_imports(&imports, plan->is_executable && selection_has_calls(planning->selection),
                     selection_looks_in(planning->selection, plan->module->path, plan->is_executable));
    if (imports.by_slot.count)
        find_definers(&imports);
    for (const Elf64_Phdr *segment = image->segments;
         imports.by_slot.count && segment < image->segments + image->segment_count; segment++) {
        struct reference_search search = search_from(&imports, segment->p_vaddr);
        for (struct code_reference reference;
             segment->p_type == PT_LOAD && (segment->p_flags & PF_X) && code_next_far_reference(&search, &reference);)
            consider_site(&imports, &reference);
    }
    table_free(&imports.by_slot, NULL);
    table_free(&imports.by_name, NULL);
    table_free(&imports.sites, NULL);
}
