/* Walks the calling thread's stack: by cached rules and two registers where that is enough, which is nearly always,
 * and by the full interpreter elsewhere. */
#include "core/arch/host.h"
#include "core/image/own_module.h"
#include "core/unwind/own_stack.h"
#include "core/unwind/rule_cache.h"
#include "core/unwind/step.h"

struct walk {
    uintptr_t pc, sp;
    const uintptr_t *fp; /* where its value is: few frames need it, so it is not loaded until then */
    struct stack_range stack;
    void **next, **end;
    uint32_t checked_modules[2]; /* the last unloadable ones found to be still loaded */
};

/* Called by grapnel_backtrace, which has stored the pc, the stack pointer and the callee-saved registers. */
size_t backtrace_from(void **addresses, size_t capacity, const struct registers *start);

static NOINLINE enum step_result step_generally(struct own_stack_memory *stack, struct unwind_frame *frame)
{
    struct own_module module;
    struct image image;
    bool in_module = own_module_find(unwind_lookup_address(frame), &module) && own_module_image(&module, &image);
    return unwind_step(&HOST_CPU, in_module ? &image : NULL, &stack->memory, frame);
}

/* For the rare stack whose rules need a register that the quick walk does not follow. */
static NOINLINE size_t walk_with_all_registers(void **addresses, size_t capacity, const struct registers *start)
{
    struct unwind_frame frame = {.registers.pc = start->pc & HOST_CPU.address_mask};
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if ((HOST_CPU.callee_saved >> number & 1) || number == HOST_CPU.sp)
            registers_set(&frame.registers, number, start->value[number]);
    struct own_stack_memory stack = own_stack_memory(own_stack_around(start->value[HOST_CPU.sp]));
    size_t count = 0;
    do
        addresses[count++] = (void *)frame.registers.pc;
    while (count < capacity && step_generally(&stack, &frame) == STEP_OK);
    return count;
}

/* Steps over one frame, and over the one that a signal interrupted if there is one: rules are cached for return
 * addresses only. Leaves the walk at a frame that is not stored yet. */
static NOINLINE enum step_result walk_generally(struct walk *walk, uintptr_t *fp)
{
    struct unwind_frame frame = {.registers.pc = walk->pc};
    registers_set(&frame.registers, HOST_CPU.sp, walk->sp);
    registers_set(&frame.registers, HOST_CPU.fp, *walk->fp);
    struct own_stack_memory stack = own_stack_memory(walk->stack);
    for (;;) {
        enum step_result result = step_generally(&stack, &frame);
        if (result != STEP_OK)
            return result;
        if (!frame.interrupted)
            break;
        *walk->next++ = (void *)frame.registers.pc;
        if (walk->next == walk->end)
            return STEP_OUTERMOST;
    }
    walk->pc = frame.registers.pc;
    walk->sp = frame.registers.value[HOST_CPU.sp];
    *fp = registers_know(&frame.registers, HOST_CPU.fp) ? frame.registers.value[HOST_CPU.fp] : 0;
    walk->fp = fp;
    walk->stack = stack.range;
    return STEP_OK;
}

static NOINLINE struct rule *current_rule(struct walk *walk, struct rule *rule)
{
    if (rule->module && rule->module != walk->checked_modules[0] && !rule_module_is_loaded(rule))
        rule = rule_learn(rule->pc);
    if (rule->module) {
        walk->checked_modules[0] = walk->checked_modules[1];
        walk->checked_modules[1] = rule->module;
    }
    return rule;
}

/* Stores frames for as long as compact rules and the known range of the stack suffice. Returns the rule of the frame
 * that stopped it, which is stored too, or NULL if the walk is over. */
static inline struct rule *walk_quickly(struct walk *walk)
{
    uintptr_t pc = walk->pc;
    uintptr_t sp = walk->sp;
    const uintptr_t *fp = walk->fp;
    const uintptr_t top = sp >= walk->stack.low ? walk->stack.high : 0;
    void **next = walk->next;
    struct rule *rule = rule_find(pc);
    for (;;) {
        *next++ = (void *)pc;
        if (UNLIKELY(next == walk->end)) {
            rule = NULL;
            break;
        }
        if (UNLIKELY(rule->module) && rule->module != walk->checked_modules[1])
            rule = current_rule(walk, rule);

        uintptr_t base = sp;
        if (UNLIKELY(rule->kind != RULE_FROM_SP)) {
            if (rule->kind != RULE_FROM_FP || *fp < sp || *fp > top)
                break;
            base = *fp;
        }
        uintptr_t cfa = base + (uintptr_t)rule->cfa_offset;
        if (UNLIKELY(cfa > top))
            break;
        pc = *(const uintptr_t *)(cfa + (uintptr_t)rule->return_offset) & HOST_CPU.address_mask;
        fp = rule->fp_offset ? (const uintptr_t *)(cfa + (uintptr_t)rule->fp_offset) : fp;
        sp = cfa;

        struct rule *caller = atomic_load_explicit(&rule->caller, memory_order_acquire);
        if (UNLIKELY(caller->pc != pc)) {
            if (pc == 0) {
                rule = NULL;
                break;
            }
            caller = rule_find(pc);
            if (caller->pc)
                atomic_store_explicit(&rule->caller, caller, memory_order_release);
        }
        rule = caller;
    }
    walk->pc = pc;
    walk->sp = sp;
    walk->fp = fp;
    walk->next = next;
    return rule;
}

/* On a coroutine's or a signal handler's stack, readable pages are found one by one. */
static bool widen_stack(struct walk *walk, const struct rule *rule)
{
    uintptr_t base = rule->kind == RULE_FROM_FP ? *walk->fp : walk->sp;
    uintptr_t size = base + (uintptr_t)rule->cfa_offset - walk->sp;
    const uintptr_t largest = 1 << 16;
    return rule->kind != RULE_GENERAL && base >= walk->sp && base - walk->sp <= largest && size <= largest &&
           own_stack_cover(&walk->stack, walk->sp, size);
}

size_t backtrace_from(void **addresses, size_t capacity, const struct registers *start)
{
    if (capacity == 0)
        return 0;
    uintptr_t sp = start->value[HOST_CPU.sp];
    uintptr_t fp = start->value[HOST_CPU.fp];
    struct walk walk = {
        .pc = start->pc & HOST_CPU.address_mask,
        .sp = sp,
        .fp = &fp,
        .stack = own_stack_around(sp),
        .next = addresses,
        .end = addresses + capacity,
    };
    for (const struct rule *rule; (rule = walk_quickly(&walk)) && rule->kind != RULE_OUTERMOST;) {
        if (widen_stack(&walk, rule)) {
            walk.next--;
            continue;
        }
        enum step_result result = walk_generally(&walk, &fp);
        if (result == STEP_NEEDS_REGISTER)
            return walk_with_all_registers(addresses, capacity, start);
        if (result != STEP_OK)
            break;
    }
    return (size_t)(walk.next - addresses);
}
