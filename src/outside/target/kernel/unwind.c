/* Steps to a kernel frame's caller: by ORC, or where that is silent by running the code on paper. The kernel exempts
 * a few functions from ORC, and one is __crash_kexec, where every dump of a panic begins. */
#include "core/unwind/rehearsal.h"
#include "outside/target/kernel/state.h"

enum {
    RETPOLINE_COUNT = 16, /* one for each register */
    RETPOLINE_SIZE = 32
};

struct kernel_code {
    struct unwind_target target;
    struct kernel *kernel;
};

static enum code_kind find_rules(struct unwind_target *target, uint64_t address, struct frame_entry *entry)
{
    struct kernel *kernel = ((struct kernel_code *)target)->kernel;
    struct orc_table table = kernel_orc_at(kernel, address);
    *entry = (struct frame_entry){0};
    return orc_covers(target->code, kernel->orc_format, &table, address) ? CODE_WITH_RULES : CODE_WITHOUT_RULES;
}

static enum step_result step_by_orc(struct kernel *kernel, struct memory *memory, struct unwind_frame *frame)
{
    struct orc_table table = kernel_orc_at(kernel, unwind_lookup_address(frame));
    return orc_step(memory, kernel->orc_format, &table, frame);
}

static bool step_by_rehearsal(struct kernel *kernel, unsigned path, struct unwind_frame *frame)
{
    struct memory *memory = &kernel->space.memory;
    struct kernel_code code = {{kernel->target.cpu, memory, memory, find_rules}, kernel};
    struct rehearsal rehearsal;
    struct frame_entry entry;
    enum rehearsal_end end = rehearse(&rehearsal, &code.target, frame, path, &entry);
    struct unwind_frame caller = {rehearsal.registers, true};
    enum step_result result = end == REHEARSAL_RETURNS         ? orc_step_from_entry(&rehearsal.stack, &caller)
                              : end == REHEARSAL_REACHES_RULES ? step_by_orc(kernel, &rehearsal.stack, &caller)
                                                               : STEP_NO_RULES;
    if (result != STEP_OK || !code_follows_call(kernel->target.cpu, memory, caller.registers.pc))
        return false;
    *frame = caller;
    return true;
}

static bool is_in_retpoline(const struct kernel *kernel, uint64_t address)
{
    return address - kernel->retpolines < RETPOLINE_COUNT * RETPOLINE_SIZE;
}

/* A retpoline pushes an address in itself, and then puts where it is going in that place. Its ORC tells of neither. */
static enum step_result step_from_retpoline(struct kernel *kernel, struct unwind_frame *frame)
{
    /* DWARF's numbers, in the order of the retpolines. */
    static const uint8_t registers[RETPOLINE_COUNT] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    struct unwind_frame inner = *frame;
    uint64_t *sp = &inner.registers.value[kernel->target.cpu->sp];
    uint64_t top = pointer_at(&kernel->space.memory, *sp);
    uint64_t goal = inner.registers.value[registers[(inner.registers.pc - kernel->retpolines) / RETPOLINE_SIZE]];
    if (top == goal || is_in_retpoline(kernel, top))
        *sp += sizeof top;
    enum step_result result = orc_step_from_entry(&kernel->space.memory, &inner);
    if (result == STEP_OK)
        *frame = inner;
    return result;
}

enum step_result kernel_step(struct kernel *kernel, struct unwind_frame *frame)
{
    if (frame->interrupted && is_in_retpoline(kernel, frame->registers.pc))
        return step_from_retpoline(kernel, frame);
    enum step_result result = step_by_orc(kernel, &kernel->space.memory, frame);
    for (unsigned path = 0; result == STEP_NO_RULES && path < REHEARSAL_PATHS; path++)
        if (step_by_rehearsal(kernel, path, frame))
            return STEP_OK;
    return result;
}
