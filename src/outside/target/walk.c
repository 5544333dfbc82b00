/* Walks a thread's stack in any target, and keeps one copy of stacks that are equal. */
#include "core/base/error.h"
#include "core/base/hash.h"
#include "outside/support/files.h"
#include "outside/target/target.h"
#include "outside/target/user/rules.h"

enum {
    MAX_FRAMES = 1 << 20,   /* an 8 MiB stack that overflowed holds half as many */
    FRAME_BUDGET = 2 << 20, /* for all threads, since a corrupt core can give any number of them one deep stack */
    FRAMES_OVER_BUDGET = 256
};

struct walked {
    VECTOR(struct stack_entry) entries;
    const char *because;
};

static void walked_free(struct walked *walked)
{
    free(walked->entries.items);
}

const struct raw_stack *target_keep_stack(struct target *target, const struct stack_entry *entries, size_t count,
                                          const char *stopped_because)
{
    uint64_t key = hash_string(stopped_because, 0);
    for (size_t i = 0; i < count; i++)
        key = hash_bytes(&entries[i].pc, sizeof entries[i].pc, key + entries[i].interrupted);
    struct raw_stack *stack = table_find(&target->stacks, key);
    if (stack)
        return stack;
    if (!(stack = arena_allocate(&target->moment, sizeof *stack + count * sizeof *entries)))
        return NULL;
    stack->stopped_because = stopped_because;
    stack->count = count;
    if (count)
        memcpy(stack->entries, entries, count * sizeof *entries);
    return table_add(&target->stacks, key, stack);
}

/* False when out of memory. */
static bool walk_frames(struct target *target, const struct target_thread *thread, struct memory *stack,
                        struct walked *walked, enum step_result *end)
{
    struct unwind_frame frame = {thread->registers, !thread->pc_is_return_address};
    /* Only forged frames make a loop. Comparing with the frame at each power of two finds any. */
    uint64_t marked_pc = 0;
    uint64_t marked_sp = 0;
    const char *gap = NULL;
    size_t most = target->frames_walked < FRAME_BUDGET ? MAX_FRAMES : FRAMES_OVER_BUDGET;
    for (*end = STEP_OK; *end == STEP_OK && walked->entries.count < most;) {
        uint64_t sp = frame.registers.value[target->cpu->sp];
        size_t depth = walked->entries.count;
        if (depth && frame.registers.pc == marked_pc && sp == marked_sp) {
            *end = STEP_BAD_STACK;
            break;
        }
        if (!(depth & (depth - 1))) {
            marked_pc = frame.registers.pc;
            marked_sp = sp;
        }
        if (!VECTOR_ADD(&walked->entries, (struct stack_entry){frame.registers.pc, frame.interrupted}))
            return false;
        *end = target->operations->step ? target->operations->step(target, thread, &frame, &walked->because)
                                        : rules_step(target, stack, &frame, &gap);
    }
    target->frames_walked += walked->entries.count;
    if (*end == STEP_OK && most == FRAMES_OVER_BUDGET)
        walked->because = "the threads before it have over two million frames";
    if (*end == STEP_NOT_A_FRAME) {
        walked->entries.count--;
        *end = STEP_BAD_STACK;
    }
    if (thread->unreadable_because && *end != STEP_OUTERMOST)
        walked->because = thread->unreadable_because;
    else if (gap || *end == STEP_OUTERMOST)
        walked->because = gap;
    else if (!walked->because)
        walked->because = grapnel_walk_end_text((enum grapnel_walk_end) * end);
    return true;
}

enum grapnel_status target_walk_from(struct target *target, struct target_thread *thread, struct memory *stack,
                                     enum step_result *end, struct grapnel_error *error)
{
    CLEANUP(walked_free) struct walked walked = {0};
    enum step_result result = STEP_NEEDS_REGISTER;
    if (!registers_know(&thread->registers, target->cpu->sp))
        walked.because = thread->unreadable_because ? thread->unreadable_because : "its registers are not known";
    else if (!walk_frames(target, thread, stack, &walked, &result))
        return FAIL_NO_MEMORY(error);
    if (end)
        *end = result;
    thread->stack = target_keep_stack(target, walked.entries.items, walked.entries.count, walked.because);
    return thread->stack ? GRAPNEL_OK : FAIL_NO_MEMORY(error);
}

enum grapnel_status target_walk(struct target *target, struct target_thread *threads, size_t count,
                                struct grapnel_error *error)
{
    target->frames_walked = 0;
    if (count && target->operations->walk)
        return target->operations->walk(target, threads, count, error);
    for (size_t i = 0; i < count; i++)
        TRY(target_walk_from(target, &threads[i], &target->memory, NULL, error));
    return GRAPNEL_OK;
}
