#include "inside/hook/keeper.h"

#include "core/arch/clobbers.h"
#include "core/arch/host.h"
#include "core/arch/references.h"
#include "core/base/error.h"
#include "core/base/macros.h"
#include "core/base/system.h"
#include "core/image/own_module.h"
#include "core/unwind/step.h"
#include "core/unwind/whole_function.h"
#include "inside/hook/storage.h"

enum {
    MAX_STACK_ARGUMENTS = 4096,
    KNOWN_SITES = 61,
    SIZE_BITS = 16
};

struct keeper {
    struct relay relay;
    _Atomic uintptr_t slot;
    struct image image;
    unsigned kept_results;
    _Atomic uint64_t sites[KNOWN_SITES]; /* a return address, less the bias, above the size of its caller's frame */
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
    for (uint64_t back = 0; back < PATCH_MAX_WRITE; back++) {
        struct cursor displaced = module->function->displaced_from(address - back);
        if (back < displaced.left && cursor_take(&displaced, back))
            return displaced;
    }
    return image_bytes_from(&module->image, address);
}

static bool is_called_directly(const struct image *image, const struct patch_function *function)
{
    uint64_t address = function->code.address;
    struct cursor code = image_bytes_from(image, image->bias + image_segment_at(image, address)->p_vaddr);
    struct code_reference reference;
    while (code_next_far_reference(&code, address, 1, &reference))
        if (reference.kind <= REFERENCE_JUMP)
            return true;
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
    struct relay_call *call;
    bool is_exact;
};

/* Nothing says how many arguments are on the stack, but they all lie in the caller's frame. */
static void measure_frame(void *context)
{
    struct measurement *measurement = context;
    struct relay_call *call = measurement->call;
    struct unwind_frame frame = {.registers.pc = call->return_address};
    registers_set(&frame.registers, HOST_CPU.sp, call->sp);
    registers_set(&frame.registers, HOST_CPU.fp, call->fp);
    /* With no table to say, the frame pointer could lead anywhere. */
    struct frame_entry entry;
    measurement->is_exact = eh_frame_find(measurement->image, call->return_address - 1, &entry) &&
                            unwind_step(&HOST_CPU, measurement->image, &own_memory, &frame) == STEP_OK;
    uint64_t end = measurement->is_exact
                       ? frame.registers.value[HOST_CPU.sp]
                       : ROUND_UP(call->sp, SMALL_PAGE) + (system_is_readable(call->sp + SMALL_PAGE) ? SMALL_PAGE : 0);
    call->stack_size = (uint32_t)ROUND_DOWN(LESSER(end - call->sp, (uint64_t)MAX_STACK_ARGUMENTS), sizeof(uintptr_t));
}

static void choose(struct relay *relay, struct relay_call *call)
{
    struct keeper *keeper = (struct keeper *)relay;
    call->target = keeper->slot;
    if (!image_segment_at(&keeper->image, call->return_address))
        return;
    call->has_frame = true;
    call->kept_results = keeper->kept_results;
    uint64_t offset = call->return_address - keeper->image.bias;
    _Atomic uint64_t *site = &keeper->sites[offset % KNOWN_SITES];
    uint64_t known = *site;
    if (known >> SIZE_BITS == offset) {
        call->stack_size = (uint16_t)known;
        return;
    }
    struct measurement measurement = {&keeper->image, call, false};
    relay_keeping_wide_vectors(measure_frame, &measurement);
    if (measurement.is_exact)
        *site = offset << SIZE_BITS | call->stack_size;
}

enum grapnel_status keeper_insert(const struct patch_function *function, unsigned knowledge, _Atomic uintptr_t **slot,
                                  struct grapnel_error *error)
{
    struct own_module module;
    struct module_code code = {.source = {function_at, code_at}, .function = function};
    if (!own_module_find(function->code.address, &module) || !own_module_image(&module, &code.image))
        return GRAPNEL_OK;
    struct clobbers clobbers = clobbers_of(&code.source, function->code.address, function->size);
    if (clobbers.is_open || !((knowledge & HOOK_OF_DIRECT_CALLS) || is_called_directly(&code.image, function)))
        return GRAPNEL_OK;

    struct keeper *keeper = storage_allocate(sizeof *keeper);
    if (!keeper)
        return FAIL_NO_MEMORY(error);
    *keeper = (struct keeper){{choose}, **slot, code.image, ~clobbers.results, {0}};
    uintptr_t entry = 0;
    TRY(stub_make_relay(&keeper->relay, &entry, error));
    **slot = entry;
    *slot = &keeper->slot;
    return GRAPNEL_OK;
}
