#include "core/unwind/own_target.h"

#include "core/arch/host.h"
#include "core/image/own_module.h"

static enum code_kind find_own_rules(struct unwind_target *target, uint64_t address, struct frame_entry *entry)
{
    (void)target;
    struct image image;
    if (!own_image_at(address, &image))
        return CODE_IN_NO_MODULE;
    return unwind_find_in_image(&image, address, entry);
}

static const void *view_probed(struct memory *memory, uint64_t address, size_t size)
{
    return own_stack_cover(&((struct probed_memory *)memory)->range, address, size) ? (const void *)address : NULL;
}

struct probed_memory probed_memory_from(struct stack_range readable)
{
    return (struct probed_memory){{view_probed}, readable};
}

bool own_code_has_rules(uintptr_t address)
{
    struct frame_entry entry;
    return find_own_rules(NULL, address, &entry) == CODE_WITH_RULES;
}

enum step_result own_step(struct stack_range *stack, struct stack_range *code, struct unwind_frame *frame)
{
    struct probed_memory stack_memory = probed_memory_from(*stack);
    struct probed_memory code_memory = probed_memory_from(*code);
    struct unwind_target target = {&HOST_CPU, &stack_memory.memory, &code_memory.memory, find_own_rules};
    enum step_result result = unwind_to_caller(&target, frame);
    *stack = stack_memory.range;
    *code = code_memory.range;
    return result;
}
