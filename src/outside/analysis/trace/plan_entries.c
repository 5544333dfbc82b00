/* Plans the patches at functions' entries. */
#include "outside/analysis/trace/plan.h"

#include "core/arch/host.h"
#include "core/arch/patch.h"
#include "core/arch/references.h"
#include "core/base/hash.h"
#include "core/base/macros.h"
#include "core/base/text.h"
#include "core/unwind/cfi.h"
#include "core/unwind/whole_function.h"
#include "outside/analysis/trace/clones.h"
#include "outside/analysis/trace/file_module.h"
#include "outside/analysis/trace/special_functions.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    FUNCTIONS_AT_ONCE = 8,
    WORTH_A_THREAD = 256
};

struct chosen {
    uint64_t offset;
    const struct function_symbol *symbol;
    const char *name;
    enum function_role role;
    bool is_hidden;
    struct patch_plan plans[2]; /* the second, if it has one, replaces fewer bytes */
    const char *why_not;
    uint64_t first_landing; /* of a jump from elsewhere, after its first byte; or 0 */
};

typedef VECTOR(struct chosen) chosen_list;

/* Any of an address's names can choose it, or leave it out. */
static bool choose(struct planning *planning, const struct function_symbol *first, size_t count, bool is_wanted,
                   struct chosen *chosen)
{
    *chosen = (struct chosen){.offset = first->offset, .symbol = first};
    const struct module_plan *plan = planning->plan;
    bool is_left_out = false;
    for (const struct function_symbol *symbol = first; symbol < first + count; symbol++) {
        chosen->role = chosen->role ? chosen->role : special_role(symbol->name);
        if (!is_wanted || (symbol > first && strcmp(symbol->name, symbol[-1].name) == 0))
            continue;
        struct candidate candidate = {plan->module->path, plan->is_executable, symbol->name,
                                      module_function_name(&planning->arena, symbol->name)};
        planning->is_out_of_memory |= !candidate.function;
        if (!candidate.function || special_is_no_function(symbol->name) ||
            table_find(&planning->marked, hash_bytes(symbol->name, strcspn(symbol->name, "."), 0)) ||
            table_find(&planning->marked, hash_string(symbol->name, 0)))
            return false;
        if (selection_chooses(planning->selection, CHOOSE_FUNCTIONS, &candidate) && !chosen->name) {
            chosen->symbol = symbol;
            chosen->name = candidate.function;
        }
        is_left_out |= selection_leaves_out(planning->selection, &candidate);
        chosen->why_not = chosen->why_not ? chosen->why_not : special_why_untraceable(symbol->name);
    }
    chosen->is_hidden = !chosen->name || is_left_out;
    chosen->name = chosen->name ? chosen->name : first->name;
    return !chosen->is_hidden || chosen->role;
}

/* Assembly has symbols in the middle of a function, where the top of the stack is no return address. */
static bool is_entered_by_call(const struct frame_entry *entry, uint64_t offset)
{
    struct cfi_row row;
    return !entry->is_signal_frame && cfi_row_at(entry, offset, &row) && !row.cfa_is_expression &&
           row.cfa_register == HOST_CPU.sp && row.cfa_offset == (HOST_CPU.call_pushes ? (int)sizeof offset : 0) &&
           entry->return_register == HOST_CPU.link && row.how[HOST_CPU.link] != CFI_UNDEFINED;
}

static const char *make_plans(struct file_module *file, struct chosen *chosen)
{
    const struct image *image = file->image;
    const struct function_symbol *symbol = chosen->symbol;
    struct frame_entry entry;
    bool has_entry = eh_frame_find(image, symbol->offset, &entry);
    struct patch_function function = {
        .code = image_bytes_from(image, symbol->offset), .size = symbol->size, .module = &file->module};
    if (!function.size && has_entry && entry.start == symbol->offset)
        function.size = entry.end - entry.start;
    if (symbol->is_ifunc)
        return "its code is picked when it is loaded; trace it with --calls";
    if (!function.size || function.size > function.code.left || symbol->offset + function.size > UINT32_MAX)
        return "its symbol gives no usable size";
    if (has_entry && !is_entered_by_call(&entry, symbol->offset))
        return "it is not entered by a call";

    struct patch_plan plans[PATCH_MAX_PLANS];
    const char *why_not = "it is too short to patch";
    size_t count = patch_plan(&function, plans, &why_not);
    size_t usable = 0;
    for (size_t i = 0; i < count && usable < LENGTH_OF(chosen->plans); i++)
        if (patch_plan_takes_any_near_stub(&plans[i]))
            chosen->plans[usable++] = plans[i];
    return usable ? NULL : why_not;
}

static void note_landing(const chosen_list *list, const struct code_reference *reference, const struct image *image,
                         bool is_far)
{
    size_t started = COUNT_UP_TO(list->items, list->count, offset, reference->to);
    struct chosen *chosen = &list->items[started - (started != 0)];
    struct cursor displaced = chosen->plans[0].displaced;
    if (reference->kind <= REFERENCE_JUMP && reference->to > displaced.address &&
        reference->to < displaced.address + displaced.left &&
        (!is_far || code_confirms_reference(whole_function_at(image, reference->from), reference)) &&
        (!chosen->first_landing || reference->to < chosen->first_landing))
        chosen->first_landing = reference->to;
}

/* From the first one's entry to beyond the last one's patch. */
static uint64_t span_of(const chosen_list *list)
{
    return list->items[list->count - 1].offset + PATCH_STUB_SIZE - list->items[0].offset;
}

/* A function's cold part and hand-written neighbours can jump into its first instructions. A short jump between
 * functions is only ever hand-written, and libc is where that happens. */
static void find_landings(const struct image *image, const chosen_list *list, bool is_libc)
{
    uint64_t low = list->items[0].offset;
    uint64_t size = span_of(list);
    struct code_reference reference;
    for (const Elf64_Phdr *segment = image->segments; segment < image->segments + image->segment_count; segment++) {
        struct reference_search search = {
            .code = image_bytes_from(image, segment->p_vaddr), .low = low, .size = size, .wants_only_branches = true};
        while (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) && code_next_far_reference(&search, &reference))
            if (reference.kind == REFERENCE_JUMP)
                note_landing(list, &reference, image, true);
    }
    uint64_t at = 0;
    VECTOR_FOR_EACH (chosen, list) {
        uint64_t offset = chosen->offset;
        for (at = GREATER(at, offset - LESSER(offset, (uint64_t)NEAR_REFERENCE_REACH));
             is_libc && at < offset + NEAR_REFERENCE_REACH;) {
            struct cursor function = whole_function_at(image, at);
            at = GREATER(at + 1, function.address + function.left);
            while (code_next_near_reference(&function, &reference))
                note_landing(list, &reference, image, false);
        }
    }
}

static uint32_t number_for(struct planning *planning, const struct chosen *chosen, struct clones *clones)
{
    uint32_t *number = clones_number_of(clones, chosen->symbol);
    planning->is_out_of_memory |= !number;
    if (number && !*number)
        *number = catalogue_add(planning->catalogue,
                                (struct catalogued_function){chosen->name, chosen->symbol->name, planning->plan->number,
                                                             chosen->offset, chosen->role, chosen->is_hidden, false});
    return number ? *number : 0;
}

static void add_patches(struct planning *planning, const struct chosen *chosen, struct clones *clones)
{
    const struct patch_plan *plan = &chosen->plans[chosen->first_landing != 0];
    if (chosen->first_landing && plan->displaced.address + plan->displaced.left > chosen->first_landing)
        plan = NULL;
    const char *why_not = chosen->why_not                  ? chosen->why_not
                          : !plan || !plan->displaced.left ? "a branch leads into its first bytes"
                                                           : NULL;
    uint32_t number = !why_not || planning->has_instrumentation ? number_for(planning, chosen, clones) : 0;
    why_not = why_not || number ? why_not : "there are more than a million functions";
    uint32_t offset = (uint32_t)chosen->offset;
    if (number && planning->has_instrumentation && !chosen->is_hidden)
        planning_add_patch(planning, (struct trace_patch){.offset = offset, .function = number, .kind = PATCH_NAME});
    if (why_not && !chosen->is_hidden)
        skipped_add(&planning->skipped, planning->plan->number, chosen->name, why_not);
    if (why_not)
        return;
    uint8_t kind = chosen->role == ROLE_LENDS_THREAD    ? PATCH_ENTRY_OF_VFORK
                   : chosen->role == ROLE_SWAPS_CONTEXT ? PATCH_ENTRY_OF_SWAPCONTEXT
                                                        : PATCH_ENTRY;
    planning_add_patch(planning, (struct trace_patch){(uint32_t)plan->displaced.address, (uint32_t)plan->hop, number,
                                                      kind, (uint8_t)plan->displaced.left, 0});
    if (!chosen->is_hidden)
        planning->is_out_of_memory |= !table_add(&planning->plan->entries, offset, planning->plan);
}

/* Decoding is most of what a program waits for at its start, so two threads share it. */
struct shared_work {
    const struct image *image;
    const chosen_list *list;
    _Atomic size_t next;
};

static void *take_work(void *context)
{
    struct shared_work *work = context;
    const chosen_list *list = work->list;
    CLEANUP(file_module_free)
    struct file_module file = file_module_over(work->image, list->items[0].offset, span_of(list));
    for (size_t first; (first = atomic_fetch_add(&work->next, FUNCTIONS_AT_ONCE)) < list->count;)
        for (size_t i = first; i < LESSER(first + FUNCTIONS_AT_ONCE, list->count); i++)
            if (!list->items[i].why_not)
                list->items[i].why_not = make_plans(&file, &list->items[i]);
    return NULL;
}

static void make_all_plans(const struct image *image, const chosen_list *list)
{
    struct shared_work work = {image, list, 0};
    pthread_t helper;
    bool has_helper = list->count >= WORTH_A_THREAD && pthread_create(&helper, NULL, take_work, &work) == 0;
    take_work(&work);
    if (has_helper)
        pthread_join(helper, NULL);
}

static void plan_chosen(struct planning *planning, chosen_list *list, const function_symbol_list *symbols,
                        bool is_wanted)
{
    const struct image *image = &planning->linked.laid_out.image;
    const char *why_none = special_why_module_untraceable(&planning->linked);
    if (!why_none)
        make_all_plans(image, list);
    VECTOR_FOR_EACH (chosen, list) {
        chosen->why_not = why_none ? why_none : chosen->why_not;
        /* Another symbol may start right inside it. */
        const struct function_symbol *next = chosen->symbol;
        while (next < symbols->items + symbols->count && next->offset == chosen->offset)
            next++;
        struct cursor displaced = chosen->plans[0].displaced;
        if (next < symbols->items + symbols->count && next->offset < displaced.address + displaced.left)
            chosen->first_landing = next->offset;
    }
    /* The few that are patched everywhere are known to have none, and every process would pay for the search. */
    if (is_wanted)
        find_landings(image, list, special_is_libc(&planning->linked));
    CLEANUP(clones_free) struct clones clones = {0};
    VECTOR_FOR_EACH (chosen, list)
        add_patches(planning, chosen, &clones);
}

void plan_entries(struct planning *planning)
{
    const struct module_plan *plan = planning->plan;
    bool is_wanted = selection_looks_in(planning->selection, plan->module->path, plan->is_executable);
    function_symbol_list symbols = {0};
    chosen_list list = {0};
    planning->is_out_of_memory |= is_wanted || plan->is_executable
                                      ? !module_functions_list(&planning->linked, false, &symbols)
                                      : !special_list_exports(&planning->linked, &symbols);
    for (size_t first = 0, count; first < symbols.count; first += count) {
        for (count = 1;
             first + count < symbols.count && symbols.items[first + count].offset == symbols.items[first].offset;)
            count++;
        planning->has_v8 |= special_is_of_v8(symbols.items[first].name);
        struct chosen chosen;
        if (choose(planning, &symbols.items[first], count, is_wanted, &chosen))
            planning->is_out_of_memory |= !VECTOR_ADD(&list, chosen);
    }
    if (list.count)
        plan_chosen(planning, &list, &symbols, is_wanted);
    free(list.items);
    free(symbols.items);
}
