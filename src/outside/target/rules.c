#include "outside/target/rules.h"

#include "outside/target/target.h"

void rules_free(void *rules)
{
    free(rules);
}

static enum code_kind find_rules(struct unwind_target *unwinding, uint64_t address, struct frame_entry *entry)
{
    (void)unwinding, (void)address, (void)entry;
    return CODE_IN_NO_MODULE;
}

enum step_result target_step_by_cfi(struct target *target, struct memory *stack, struct unwind_frame *frame)
{
    struct unwind_target unwinding = {target->cpu, stack, &target->memory, find_rules};
    return unwind_to_caller(&unwinding, frame);
}
