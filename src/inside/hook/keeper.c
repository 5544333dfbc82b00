#include "inside/hook/keeper.h"

#include "core/arch/clobbers.h"
#include "core/arch/host.h"
#include "core/arch/references.h"
#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/system.h"
#include "core/image/own_module.h"
#include "core/unwind/cfi.h"
#include "core/unwind/whole_function.h"
#include "inside/hook/lead_index.h"
#include "inside/hook/storage.h"

enum {
    MAX_STACK_ARGUMENTS = 64 << 10,
    /* For a function that never reads the stack: its replacement may still take an argument that it ignores. */
    FEW_STACK_ARGUMENTS = 256,
    KNOWN_SITES = 61
};

/* What a place that calls the function needs. It fits one word. */
struct site {
    uint64_t return_offset : 36;
    uint64_t frame_end : 25; /* from the stack pointer, or from the frame pointer */
    uint64_t is_from_fp : 1, uses_wide_vectors : 1, is_known : 1;
};

struct keeper {
    struct relay relay;
    _Atomic uintptr_t slot;
    struct image image;
    struct cursor function;
    struct clobbers clobbers;
    _Atomic struct site sites[KNOWN_SITES];
};

struct module_code {
    struct code_source source;
    struct image image;
    const struct patch_function *function;
};

static struct cursor function_at(const struct code_source *source, uint64_t address)
{
    return whole_function_at(&((const struct module_code *)source)->image, address);
}

static struct cursor code_at(const struct code_source *source, uint64_t address)
{
    const struct module_code *module = (const struct module_code *)source;
    struct cursor displaced = module->function->displaced_from(address);
    return displaced.left ? displaced : image_bytes_from(&module->image, address);
}

static bool is_called_directly(const struct image *image, const struct patch_function *function)
{
    uint64_t address = function->code.address;
    if (branch_leads_to(image, address, 1, true))
        return true;
    struct code_reference reference;
    struct cursor after = function->code;
    cursor_take(&after, function->size);
    struct cursor neighbours[] = {function->nearby, cursor_split(&after, LESSER(after.left, NEAR_REFERENCE_REACH))};
    for (size_t i = 0; i < LENGTH_OF(neighbours); i++)
        while (code_next_near_reference(&neighbours[i], &reference))
            if (reference.to == address)
                return true;
    return false;
}

struct measurement {
    const struct image *image;
    uintptr_t return_address;
    struct site site;
};

/* Nothing says how many arguments are on the stack, but they all lie in the caller's frame. */
static void measure_site(void *context)
{
    struct measurement *measurement = context;
    uintptr_t call = measurement->return_address - 1;
    struct frame_entry entry;
    struct cfi_row row;
    measurement->site = (struct site){
        .return_offset = (measurement->return_address - measurement->image->bias) & ((UINT64_C(1) << 36) - 1),
        .uses_wide_vectors = code_uses_wide_vectors(whole_function_at(measurement->image, call)),
    };
    if (!eh_frame_find(measurement->image, call, &entry) || !cfi_row_at(&entry, call, &row) || row.cfa_is_expression ||
        (row.cfa_register != HOST_CPU.sp && row.cfa_register != HOST_CPU.fp) || row.cfa_offset < 0)
        return;
    measurement->site.frame_end = (unsigned)LESSER(row.cfa_offset, MAX_STACK_ARGUMENTS) & ((1U << 25) - 1);
    measurement->site.is_from_fp = row.cfa_register == HOST_CPU.fp;
    measurement->site.is_known = true;
}

static uint64_t size_of_frame(struct site site, const struct relay_call *call)
{
    if (site.is_known)
        return site.is_from_fp ? call->fp + site.frame_end - call->sp : site.frame_end;
    return ROUND_UP(call->sp, SMALL_PAGE) + (system_is_readable(call->sp + SMALL_PAGE) ? SMALL_PAGE : 0) - call->sp;
}

static void choose(struct relay *relay, struct relay_call *call)
{
    struct keeper *keeper = (struct keeper *)relay;
    call->target = keeper->slot;
    /* A compiler does not know what a function keeps while it is still compiling that function. */
    bool is_recursion = call->return_address - keeper->function.address < keeper->function.left && call->sp % 16 == 0;
    if (is_recursion || !image_segment_at(&keeper->image, call->return_address))
        return;
    uint64_t offset = call->return_address - keeper->image.bias;
    struct measurement measurement = {&keeper->image, call->return_address, keeper->sites[offset % KNOWN_SITES]};
    if (measurement.site.return_offset != offset) {
        relay_keeping_wide_vectors(measure_site, &measurement);
        keeper->sites[offset % KNOWN_SITES] = measurement.site;
    }
    uint64_t most = keeper->clobbers.reads_stack ? MAX_STACK_ARGUMENTS : FEW_STACK_ARGUMENTS;
    uint64_t size = size_of_frame(measurement.site, call);
    call->has_frame = true;
    call->kept_results = (uint16_t)~keeper->clobbers.results;
    call->keeps_wide_vectors = measurement.site.uses_wide_vectors;
    call->stack_size = (uint32_t)ROUND_DOWN(LESSER(size, most), sizeof(uintptr_t));
}

enum grapnel_status keeper_insert(const struct patch_function *function, unsigned knowledge, _Atomic uintptr_t **slot,
                                  struct grapnel_error *error)
{
    struct module_code code = {.source = {function_at, code_at}, .function = function};
    if (!own_image_at(function->code.address, &code.image))
        return GRAPNEL_OK;
    struct clobbers clobbers = clobbers_of(&code.source, function->code.address, function->size);
    if (clobbers.is_open || !((knowledge & HOOK_OF_DIRECT_CALLS) || is_called_directly(&code.image, function)))
        return GRAPNEL_OK;

    struct keeper *keeper = storage_allocate(sizeof *keeper);
    if (!keeper)
        return FAIL_NO_MEMORY(error);
    keeper->relay.choose = choose;
    keeper->slot = **slot;
    keeper->image = code.image;
    keeper->function = cursor_over(function->code.data, function->size, function->code.address);
    keeper->clobbers = clobbers;
    uintptr_t entry = 0;
    TRY(stub_make_relay(&keeper->relay, &entry, error));
    **slot = entry;
    *slot = &keeper->slot;
    return GRAPNEL_OK;
}
