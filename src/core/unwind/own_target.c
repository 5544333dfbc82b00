#include "core/unwind/own_target.h"

#include "core/arch/host.h"
#include "core/image/own_module.h"

static enum code_kind find_own_rules(struct unwind_target *target, uint64_t address, struct frame_entry *entry)
{
    (void)target;
    struct own_module module;
    struct image image;
    if (!own_module_find(address, &module) || !own_module_image(&module, &image))
        return CODE_IN_NO_MODULE;
    return unwind_find_in_image(&image, address, entry);
}

struct probed_memory {
    struct memory memory;
    struct stack_range range;
};

static const void *view_probed(struct memory *memory, uint64_t address, size_t size)
{
    return own_stack_cover(&((struct probed_memory *)memory)->range, address, size) ? (const void *)address : NULL;
}

enum step_result own_step(struct stack_range *stack, struct stack_range *code, struct unwind_frame *frame)
{
    struct probed_memory stack_memory = {{view_probed}, *stack};
    struct probed_memory code_memory = {{view_probed}, *code};
    struct unwind_target target = {&HOST_CPU, &stack_memory.memory, &code_memory.memory, find_own_rules};
    enum step_result result = unwind_to_caller(&target, frame);
    *stack = stack_memory.range;
    *code = code_memory.range;
    return result;
}
