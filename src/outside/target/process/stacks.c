/* Reads the stacks of a live process. A thread that is blocked is read as it lies, and the reading counts if it has not
 * run meanwhile. Only the others are stopped. */
#include "core/base/error.h"
#include "core/base/system.h"
#include "outside/support/files.h"
#include "outside/target/process/capture.h"
#include "outside/target/process/process.h"
#include "outside/target/process/stop_risk.h"
#include "outside/target/registers.h"

#include <errno.h>
#include <unistd.h>

enum {
    PEEK_ATTEMPTS = 4,
    RESTLESS_PATIENCE_MS = 100,
    RESTLESS_NAP_US = 20
};

static const char would_fall_short[] = "it was not stopped to read more, since that could cut its read or write short";

/* Reads what `copy` lacks afresh. A view lasts only until the next, which is all that a step needs of a stack. */
struct live_stack {
    struct memory memory;
    struct target *target;
    struct buffer_memory copy, window;
    uint8_t bytes[SMALL_PAGE];
};

static const void *view_live_stack(struct memory *memory, uint64_t address, size_t size)
{
    enum {
        LOOK_BACK = 64 /* a frame's saved registers are read in no order */
    };
    struct live_stack *stack = (struct live_stack *)memory;
    const void *bytes = stack->copy.memory.view(&stack->copy.memory, address, size);
    if (bytes || (bytes = stack->window.memory.view(&stack->window.memory, address, size)))
        return bytes;
    uint64_t start = address - LESSER(address % SMALL_PAGE, (uint64_t)LOOK_BACK);
    size_t count = target_read(stack->target, start, stack->bytes, sizeof stack->bytes);
    stack->window = buffer_memory_over(stack->bytes, count, start);
    return stack->window.memory.view(&stack->window.memory, address, size);
}

static enum grapnel_status walk_live(struct target *target, struct target_thread *thread, struct cursor copy,
                                     enum step_result *end, struct grapnel_error *error)
{
    struct live_stack stack;
    stack.memory.view = view_live_stack;
    stack.target = target;
    stack.copy = buffer_memory_over(copy.data, copy.left, copy.address);
    stack.window = buffer_memory_over(NULL, 0, 0);
    return target_walk_from(target, thread, &stack.memory, end, error);
}

enum peeked {
    PEEKED_WHOLE,
    PEEKED_PART, /* or nothing */
    PEEKED_GONE
};

static enum grapnel_status peek(struct process_target *process, struct target_thread *thread, enum peeked *peeked,
                                struct grapnel_error *error)
{
    CLEANUP(task_files_close) struct task_files files = task_files_open(process->tasks, thread->tid);
    struct task_view before = {0};
    struct task_view after;
    enum step_result end = STEP_OK;
    for (int attempt = 0;; attempt++, before = after) {
        bool is_there = task_look(&files, &after);
        if (is_there && task_stood_still(&before, &after)) {
            *peeked = end == STEP_OUTERMOST || end == STEP_NULL_RETURN ? PEEKED_WHOLE : PEEKED_PART;
            return GRAPNEL_OK;
        }
        thread->stack = NULL;
        *peeked = is_there ? PEEKED_PART : PEEKED_GONE;
        if (is_there && !process_describe_thread(process, thread, &after))
            return FAIL_NO_MEMORY(error);
        /* A further look could miss the call that this one has seen. */
        bool is_restless = attempt && stop_risk_is_shown(&before);
        if (is_there && is_restless && !process_describe_thread(process, thread, &before))
            return FAIL_NO_MEMORY(error);
        if (!is_there || is_restless || attempt == PEEK_ATTEMPTS)
            return GRAPNEL_OK;
        if (after.is_off_cpu)
            TRY(walk_live(&process->user.target, thread, cursor_over(NULL, 0, 0), &end, error));
    }
}

/* NULL if no other tracer is in the way. */
static const char *reason_to_leave(struct process_target *process, const struct task_view *view)
{
    if (process->is_our_tracee || !view->tracer)
        return NULL;
    return arena_print(&process->user.target.moment, "it cannot be stopped to read more: pid %d traces it",
                       view->tracer);
}

static const char *reason_of_failure(int failure)
{
    return failure == ETIMEDOUT ? "it does not stop: it is in the kernel, or gets no CPU"
           : failure == EPERM   ? "it cannot be stopped to read more: ptrace is refused"
           : failure == ESRCH   ? "it has ended"
                                : "it cannot be stopped to read more: there is no memory or thread to spare";
}

/* Keeps what a peek gave. */
static enum grapnel_status give_up(struct target *target, struct target_thread *thread, const char *because,
                                   struct grapnel_error *error)
{
    const struct raw_stack *part = thread->stack;
    thread->stack = target_keep_stack(target, part ? part->entries : NULL, part ? part->count : 0, because);
    return thread->stack ? GRAPNEL_OK : FAIL_NO_MEMORY(error);
}

/* A thread in a long transfer wakes too often for a peek, but its stack stays as it is. So a reading counts if the next
 * one, from the same place, agrees. */
static enum grapnel_status walk_restless(struct process_target *process, struct target_thread *thread,
                                         struct task_view view, uint64_t deadline, struct grapnel_error *error)
{
    struct target *target = &process->user.target;
    CLEANUP(task_files_close) struct task_files files = task_files_open(process->tasks, thread->tid);
    const struct raw_stack *last = NULL;
    uint64_t last_sp = 0;
    for (int looks = 0; looks <= PEEK_ATTEMPTS || system_milliseconds() < deadline; looks++) {
        if (view.is_off_cpu) {
            enum step_result end = STEP_OK;
            if (!process_describe_thread(process, thread, &view))
                return FAIL_NO_MEMORY(error);
            TRY(walk_live(target, thread, cursor_over(NULL, 0, 0), &end, error));
            if (thread->stack == last && view.sp == last_sp)
                return end == STEP_OUTERMOST || end == STEP_NULL_RETURN
                           ? GRAPNEL_OK
                           : give_up(target, thread, would_fall_short, error);
            last = thread->stack;
            last_sp = view.sp;
        }
        usleep(RESTLESS_NAP_US);
        if (!task_look(&files, &view))
            break;
    }
    thread->stack = target_keep_stack(target, &(struct stack_entry){thread->registers.pc, true}, 1, would_fall_short);
    return thread->stack ? GRAPNEL_OK : FAIL_NO_MEMORY(error);
}

static bool take_registers(struct target *target, const struct capture *capture, struct target_thread *thread)
{
    struct cursor words = cursor_over(capture->registers.words, capture->registers.size, 0);
    if (capture->failure || !registers_from_linux(target->cpu, words, &target->moment, thread))
        return false;
    if (capture->registers.thread_pointer)
        registers_add_thread_pointer(target->cpu, capture->registers.thread_pointer, thread);
    return true;
}

static enum grapnel_status walk_captured(struct target *target, const struct capture *capture,
                                         struct target_thread *thread, struct grapnel_error *error)
{
    if (take_registers(target, capture, thread))
        return walk_live(target, thread, capture->stack, NULL, error);
    if (capture->failure != ESRCH)
        return give_up(target, thread, reason_of_failure(capture->failure), error);
    thread->stack = NULL;
    return GRAPNEL_OK;
}

struct batch {
    VECTOR(struct capture) captures;
    VECTOR(struct target_thread *) threads;
    VECTOR(struct stop_risk) risks;
};

static void batch_free(struct batch *batch)
{
    VECTOR_FOR_EACH (capture, &batch->captures)
        free((void *)capture->stack.data);
    free(batch->captures.items);
    free(batch->risks.items);
    free((void *)batch->threads.items);
}

static bool batch_add(struct batch *batch, struct target_thread *thread, const struct task_view *view)
{
    return VECTOR_ADD(&batch->threads, thread) &&
           VECTOR_ADD(&batch->risks, (struct stop_risk){.tid = thread->tid, .view = *view});
}

/* Gives a capture to each thread that can be stopped without harm, in their order. */
static bool batch_choose(struct batch *batch, const struct process_target *process)
{
    if (!process->is_our_tracee && batch->risks.count)
        stop_risk_assess(process->tasks, batch->risks.items, batch->risks.count);
    VECTOR_FOR_EACH (risk, &batch->risks)
        if (!risk->is_risky && !VECTOR_ADD(&batch->captures, (struct capture){.tid = risk->tid}))
            return false;
    return true;
}

static void batch_capture(struct batch *batch, const struct process_target *process)
{
    capture_threads(&(struct capture_request){.captures = batch->captures.items,
                                              .count = batch->captures.count,
                                              .mappings = &process->mappings,
                                              .are_our_tracees = process->is_our_tracee,
                                              .hook = process->user.target.options.stop_hook});
}

static enum grapnel_status batch_walk(struct batch *batch, struct process_target *process, struct grapnel_error *error)
{
    if (!batch_choose(batch, process))
        return FAIL_NO_MEMORY(error);
    batch_capture(batch, process);
    struct target *target = &process->user.target;
    for (size_t i = 0, captured = 0; i < batch->risks.count; i++)
        if (!batch->risks.items[i].is_risky)
            TRY(walk_captured(target, &batch->captures.items[captured++], batch->threads.items[i], error));
    uint64_t deadline = system_milliseconds() + RESTLESS_PATIENCE_MS;
    for (size_t i = 0; i < batch->risks.count; i++) {
        struct target_thread *thread = batch->threads.items[i];
        if (batch->risks.items[i].is_risky)
            TRY(thread->stack ? give_up(target, thread, would_fall_short, error)
                              : walk_restless(process, thread, batch->risks.items[i].view, deadline, error));
    }
    return GRAPNEL_OK;
}

enum grapnel_status process_walk(struct target *target, struct target_thread *threads, size_t count,
                                 struct grapnel_error *error)
{
    struct process_target *process = (struct process_target *)target;
    CLEANUP(batch_free) struct batch batch = {0};
    for (struct target_thread *thread = threads; thread < threads + count; thread++) {
        enum peeked peeked = PEEKED_PART;
        TRY(peek(process, thread, &peeked, error));
        /* A thread that faulted may be anywhere, and only all its registers lead out of there for certain. */
        if (peeked == PEEKED_GONE || (peeked == PEEKED_WHOLE && !thread->signal))
            continue;
        const struct task_view *view = (const struct task_view *)thread->own;
        const char *reason = reason_to_leave(process, view);
        if (reason)
            TRY(give_up(target, thread, reason, error));
        else if (!batch_add(&batch, thread, view))
            return FAIL_NO_MEMORY(error);
    }
    return batch_walk(&batch, process, error);
}

enum grapnel_status process_read_registers(struct target *target, struct target_thread *thread,
                                           struct grapnel_error *error)
{
    static const char cannot[] = "cannot read the thread's registers: ";
    struct process_target *process = (struct process_target *)target;
    CLEANUP(task_files_close) struct task_files files = task_files_open(process->tasks, thread->tid);
    struct task_view view;
    const char *reason = task_look(&files, &view) ? reason_to_leave(process, &view) : NULL;
    if (reason)
        return FAIL(error, GRAPNEL_UNSAFE, cannot, reason);
    CLEANUP(batch_free) struct batch batch = {0};
    if (!batch_add(&batch, thread, &view) || !batch_choose(&batch, process))
        return FAIL_NO_MEMORY(error);
    if (!batch.captures.count)
        return FAIL(error, GRAPNEL_UNSAFE, cannot, would_fall_short);
    batch_capture(&batch, process);
    const struct capture *capture = batch.captures.items;
    if (take_registers(target, capture, thread))
        return GRAPNEL_OK;
    return FAIL(error, status_from_errno(capture->failure), cannot, reason_of_failure(capture->failure));
}
