#include "core/unwind/step.h"

#include "core/base/macros.h"
#include "core/unwind/recovery.h"
#include "core/unwind/rehearsal.h"

bool unwind_is_signal_trampoline(const struct cpu *cpu, struct memory *code, uint64_t address)
{
    uint64_t bytes = 0;
    return memory_read(code, address, &bytes, sizeof bytes) && bytes == cpu->signal_frame.code;
}

static bool is_in_signal_trampoline(const struct unwind_target *target, const struct unwind_frame *frame)
{
    const struct cpu *cpu = target->cpu;
    uint64_t pc = frame->registers.pc;
    return unwind_is_signal_trampoline(cpu, target->code, pc) ||
           (frame->interrupted &&
            unwind_is_signal_trampoline(cpu, target->code, pc - cpu->signal_frame.system_call_at));
}

/* What no table vouches for must at least give an address that something can return to. */
static bool is_plausible(const struct unwind_target *target, const struct stepper *stepper, enum step_result result)
{
    if (result != STEP_OK)
        return false;
    uint64_t pc = stepper->caller.registers.pc & target->cpu->address_mask;
    return code_follows_call(target->cpu, target->code, pc) ||
           unwind_is_signal_trampoline(target->cpu, target->code, pc);
}

/* Not inlined: few walks should pay for its stack. */
static NOINLINE enum step_result step_by_rehearsal(struct unwind_target *target, struct stepper *stepper,
                                                   const struct unwind_frame *frame)
{
    struct rehearsal rehearsal;
    struct frame_entry entry;
    enum step_result result = STEP_NO_RULES;
    bool met_data = false;
    stepper->stack = &rehearsal.stack;
    stepper->callee = &rehearsal.registers;
    for (unsigned path = 0; path < REHEARSAL_PATHS && result == STEP_NO_RULES; path++) {
        enum rehearsal_end end = rehearse(&rehearsal, target, frame, path, &entry);
        met_data |= end == REHEARSAL_NOT_CODE;
        if (end == REHEARSAL_RETURNS)
            result = step_from_entry(stepper);
        else if (end == REHEARSAL_REACHES_RULES)
            result = step_by_rules(stepper, &entry, rehearsal.registers.pc);
        if (result != STEP_OUTERMOST && !is_plausible(target, stepper, result))
            result = STEP_NO_RULES;
        if (!rehearsal.branch_count)
            break;
    }
    /* The way out is long, but the prologue is behind now. */
    if (result == STEP_NO_RULES && !met_data && is_plausible(target, stepper, step_by_frame_pointer(stepper)))
        result = STEP_OK;

    stepper->stack = target->stack;
    stepper->callee = &frame->registers;
    /* A call through a wild pointer has run nothing yet. */
    if (result == STEP_NO_RULES && met_data && frame->interrupted &&
        is_plausible(target, stepper, step_from_entry(stepper)))
        result = STEP_OK;
    return result;
}

static enum step_result step_without_rules(struct unwind_target *target, struct stepper *stepper,
                                           const struct unwind_frame *frame, enum code_kind kind)
{
    if (frame->interrupted) {
        if (kind == CODE_NOT_EXECUTABLE && is_plausible(target, stepper, step_from_entry(stepper)))
            return STEP_OK;
    } else if (kind != CODE_WITHOUT_RULES) {
        /* A JIT's code, which keeps frame pointers but may push its own return addresses; or else rubbish. */
        if (!target->code->view(target->code, frame->registers.pc, 1))
            return STEP_NOT_A_FRAME;
        if (step_by_frame_pointer(stepper) == STEP_OK)
            return STEP_OK;
        if (!code_follows_call(target->cpu, target->code, frame->registers.pc))
            return STEP_NOT_A_FRAME;
    }
    enum step_result result = step_by_rehearsal(target, stepper, frame);
    return result == STEP_NO_RULES ? step_by_frame_pointer(stepper) : result;
}

static enum step_result choose_step(struct unwind_target *target, struct stepper *stepper,
                                    const struct unwind_frame *frame)
{
    struct frame_entry entry;
    uint64_t address = unwind_lookup_address(frame);
    enum code_kind kind = target->find_rules(target, address, &entry);
    bool has_rules = kind == CODE_WITH_RULES;
    if (has_rules && !entry.is_signal_frame) {
        if (frame->interrupted && code_belies_rules(target->cpu, target->code, &entry, address) &&
            step_by_rehearsal(target, stepper, frame) == STEP_OK)
            return STEP_OK;
        return step_by_rules(stepper, &entry, address);
    }
    if (is_in_signal_trampoline(target, frame))
        return step_by_signal_frame(stepper);
    if (has_rules)
        return step_by_rules(stepper, &entry, address);
    /* Nothing called from here: makecontext planted the start of a function as the return address. */
    if (kind == CODE_WITHOUT_RULES && !frame->interrupted &&
        target->find_rules(target, frame->registers.pc, &entry) == CODE_WITH_RULES)
        return STEP_OUTERMOST;
    return step_without_rules(target, stepper, frame, kind);
}

/* The return stubs of `grapnel trace` take no stack. A walk still cannot loop, if the frame after that does. */
static NOINLINE bool is_stub(struct unwind_target *target, const struct unwind_frame *frame,
                             const struct unwind_frame *caller)
{
    unsigned sp = target->cpu->sp;
    if (caller->registers.value[sp] != frame->registers.value[sp] || caller->registers.pc == frame->registers.pc)
        return false;
    struct stepper next = {.cpu = target->cpu, .stack = target->stack, .callee = &caller->registers};
    return choose_step(target, &next, caller) != STEP_OK ||
           (registers_know(&next.caller.registers, sp) &&
            (next.caller.interrupted || next.caller.registers.value[sp] > caller->registers.value[sp]));
}

enum step_result unwind_to_caller(struct unwind_target *target, struct unwind_frame *frame)
{
    const struct cpu *cpu = target->cpu;
    struct stepper stepper = {.cpu = cpu, .stack = target->stack, .callee = &frame->registers};
    enum step_result result = choose_step(target, &stepper, frame);
    if (result != STEP_OK)
        return result;

    struct registers *caller = &stepper.caller.registers;
    caller->pc &= cpu->address_mask;
    if (caller->pc == 0 && !stepper.caller.interrupted)
        return STEP_NULL_RETURN;
    /* Stacks grow down, so a walk cannot loop. Only a signal, or being stopped in a leaf or a switch, breaks this. */
    if (!registers_know(caller, cpu->sp) ||
        (!stepper.caller.interrupted && !frame->interrupted &&
         caller->value[cpu->sp] <= frame->registers.value[cpu->sp] && !is_stub(target, frame, &stepper.caller)))
        return STEP_BAD_STACK;
    *frame = stepper.caller;
    return STEP_OK;
}

enum code_kind unwind_find_in_image(const struct image *image, uint64_t address, struct frame_entry *entry)
{
    if (eh_frame_find(image, address, entry))
        return CODE_WITH_RULES;
    const Elf64_Phdr *segment = image_segment_at(image, address);
    return !segment ? CODE_IN_NO_MODULE : segment->p_flags & PF_X ? CODE_WITHOUT_RULES : CODE_NOT_EXECUTABLE;
}

const char *grapnel_walk_end_text(enum grapnel_walk_end end)
{
    static const char *const texts[] = {
        [GRAPNEL_WALK_COMPLETE] = "the stack is complete",
        [GRAPNEL_WALK_FULL] = "there is no room for more frames",
        [GRAPNEL_WALK_NULL_RETURN] = "a return address is zero",
        [GRAPNEL_WALK_NO_RULES] = "the code has no unwind table and no frame pointer",
        [GRAPNEL_WALK_BAD_RULES] = "an unwind table is damaged",
        [GRAPNEL_WALK_BAD_STACK] = "the stack is damaged",
        [GRAPNEL_WALK_NEEDS_REGISTER] = "an unwind table needs a register that is not known",
    };
    return (size_t)end < LENGTH_OF(texts) ? texts[end] : "the reason is not known";
}
