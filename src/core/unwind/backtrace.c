/* Walks the calling thread's stack: by cached rules and two registers where that is enough, which is nearly always,
 * and by the general step elsewhere. */
#include "core/arch/host.h"
#include "core/unwind/own_target.h"
#include "core/unwind/quick_walk.h"
#include "core/unwind/rule_cache.h"

/* The stubs of the public functions call these. `start` has the pc, the stack pointer and the callee-saved registers.
 * The first two come again, because one wide load of what the stub has just stored would stall. */
size_t backtrace_from_call(void **addresses, size_t capacity, const struct registers *start, enum grapnel_walk_end *end,
                           uintptr_t pc, uintptr_t sp);
size_t backtrace_from_context(void **addresses, size_t capacity, const void *context, enum grapnel_walk_end *end);

static inline uintptr_t saved_register(const uintptr_t *words, unsigned number)
{
    return words[HOST_CPU.signal_frame.word_of[number]];
}

/* `frame` is stored already. Steps over it, and over all that follow while they are interrupted ones, or `to_the_end`.
 */
static enum step_result walk_generally(struct walk *walk, struct unwind_frame *frame, bool to_the_end)
{
    for (;; *walk->next++ = (void *)frame->registers.pc) {
        if (walk->next == walk->end)
            return STEP_OK;
        uint64_t sp_of_call = frame->interrupted ? 0 : frame->registers.value[HOST_CPU.sp];
        enum step_result result = own_step(&walk->stack, &walk->code, frame);
        if (result == STEP_NOT_A_FRAME) {
            walk->next--;
            return STEP_BAD_STACK;
        }
        if (result != STEP_OK)
            return result;
        if (!frame->interrupted && frame->registers.value[HOST_CPU.sp] == sp_of_call) /* a stub, which is left out */
            walk->next--;
        else if (!frame->interrupted && !to_the_end)
            break;
    }
    walk->pc = frame->registers.pc;
    walk->sp = frame->registers.value[HOST_CPU.sp];
    walk->recovered_fp = registers_know(&frame->registers, HOST_CPU.fp) ? frame->registers.value[HOST_CPU.fp] : 0;
    walk->fp = &walk->recovered_fp;
    return STEP_OK;
}

static NOINLINE enum step_result leave_call_generally(struct walk *walk)
{
    struct unwind_frame frame = {.registers.pc = walk->pc};
    registers_set(&frame.registers, HOST_CPU.sp, walk->sp);
    registers_set(&frame.registers, HOST_CPU.fp, *walk->fp);
    return walk_generally(walk, &frame, false);
}

static NOINLINE enum step_result leave_signal_generally(struct walk *walk, const uintptr_t *words, bool to_the_end)
{
    struct unwind_frame frame = {.interrupted = true};
    registers_from_signal(&HOST_CPU, words, &frame.registers);
    return walk_generally(walk, &frame, to_the_end);
}

/* Where the word at `offset` from the CFA is, or `otherwise` if the offset is 0. NULL if it is unreadable. */
static const uintptr_t *saved_word(struct walk *walk, uintptr_t cfa, int32_t offset, const uintptr_t *otherwise)
{
    uintptr_t address = cfa + (uintptr_t)offset;
    return !offset ? otherwise : own_stack_cover(&walk->stack, address, sizeof cfa) ? (const uintptr_t *)address : NULL;
}

/* Stores the frame that a signal interrupted, and steps over it. `words` are its saved registers. */
static enum step_result leave_signal(struct walk *walk, const uintptr_t *words)
{
    uintptr_t pc = words[HOST_CPU.signal_frame.pc_word];
    *walk->next++ = (void *)pc;
    walk->stack = own_stack_around_saved(saved_register(words, HOST_CPU.sp));
    struct compact_rule rule = rule_for_interruption(pc);
    if (!rule_has_frame(&rule))
        return leave_signal_generally(walk, words, false);

    const uint8_t *word_of = HOST_CPU.signal_frame.word_of;
    walk->sp =
        saved_register(words, rule.kind == RULE_FROM_SP ? HOST_CPU.sp : HOST_CPU.fp) + (uintptr_t)rule.cfa_offset;
    walk->fp = saved_word(walk, walk->sp, rule.fp_offset, &words[word_of[HOST_CPU.fp]]);
    const uintptr_t *link = saved_word(walk, walk->sp, rule.return_offset, &words[word_of[HOST_CPU.link]]);
    if (!walk->fp || !link)
        return leave_signal_generally(walk, words, false);
    walk->pc = *link & HOST_CPU.address_mask;
    return STEP_OK;
}

/* On a coroutine's or a signal handler's stack, readable pages are found one by one. True if the quick walk can go on.
 */
static bool widen_stack(struct walk *walk, const struct compact_rule *rule)
{
    uintptr_t base = rule->kind == RULE_FROM_FP ? *walk->fp : walk->sp;
    uintptr_t size = base + (uintptr_t)rule->cfa_offset - walk->sp;
    const uintptr_t largest = 1 << 16;
    return rule_has_frame(rule) && base >= walk->sp && base - walk->sp <= largest && size <= largest &&
           own_stack_cover(&walk->stack, walk->sp, size);
}

static NOINLINE enum step_result leave_unusual_frame(struct walk *walk, const struct compact_rule *rule)
{
    const struct signal_frame *layout = &HOST_CPU.signal_frame;
    uintptr_t words = walk->sp + layout->context_at + layout->words_at;
    if (rule->kind == RULE_SIGNAL && own_stack_cover(&walk->stack, words, layout->word_count * sizeof words))
        return leave_signal(walk, (const uintptr_t *)words);
    if (!widen_stack(walk, rule))
        return leave_call_generally(walk);
    walk->next--;
    return STEP_OK;
}

static inline enum step_result walk_on(struct walk *walk)
{
    enum step_result result = STEP_OK;
    while (result == STEP_OK && walk->next != walk->end) {
        if (walk->sp > INTPTR_MAX) /* a frame's size could wrap it round */
            return STEP_BAD_STACK;
        const struct compact_rule *rule = walk_quickly(walk);
        if (!walk->pc) {
            walk->next--;
            return STEP_NULL_RETURN;
        }
        if (walk->next == walk->end)
            break;
        result = rule->kind == RULE_OUTERMOST ? STEP_OUTERMOST : leave_unusual_frame(walk, rule);
    }
    return result;
}

/* A step from code with no rules is a guess, so rubbish at its end says nothing about the stack. */
static NOINLINE enum step_result blame(uintptr_t last, enum step_result result)
{
    return own_code_has_rules(last - 1) || own_code_has_rules(last) ? result : STEP_NO_RULES;
}

static size_t finish(const struct walk *walk, void **addresses, enum step_result result, enum grapnel_walk_end *end)
{
    if (end && (result == STEP_BAD_STACK || result == STEP_NULL_RETURN) && walk->next != addresses)
        result = blame((uintptr_t)walk->next[-1], result);
    if (end)
        *end = (enum grapnel_walk_end)result;
    return (size_t)(walk->next - addresses);
}

/* For the rare stack whose rules need a register that the quick walk does not follow. */
static NOINLINE enum step_result restart_from_call(struct walk *walk, const struct registers *start)
{
    struct unwind_frame frame = {.registers = *start};
    frame.registers.pc &= HOST_CPU.address_mask;
    frame.registers.known = HOST_CPU.callee_saved | 1ULL << HOST_CPU.sp;
    return walk_generally(walk, &frame, true);
}

size_t backtrace_from_call(void **addresses, size_t capacity, const struct registers *start, enum grapnel_walk_end *end,
                           uintptr_t pc, uintptr_t sp)
{
    struct walk walk = {
        .pc = pc & HOST_CPU.address_mask,
        .sp = sp,
        .fp = &start->value[HOST_CPU.fp],
        .stack = own_stack_around(sp),
        .next = addresses,
        .end = addresses + capacity,
    };
    enum step_result result = walk_on(&walk);
    if (UNLIKELY(result == STEP_NEEDS_REGISTER)) {
        walk.next = addresses + 1;
        result = restart_from_call(&walk, start);
    }
    return finish(&walk, addresses, result, end);
}

size_t backtrace_from_context(void **addresses, size_t capacity, const void *context, enum grapnel_walk_end *end)
{
    const uintptr_t *words = (const uintptr_t *)((uintptr_t)context + HOST_CPU.signal_frame.words_at);
    struct walk walk = {.next = addresses, .end = addresses + capacity};
    enum step_result result = capacity ? leave_signal(&walk, words) : STEP_OK;
    if (result == STEP_OK)
        result = walk_on(&walk);
    if (UNLIKELY(result == STEP_NEEDS_REGISTER)) {
        walk.next = addresses + 1;
        result = leave_signal_generally(&walk, words, true);
    }
    return finish(&walk, addresses, result, end);
}
