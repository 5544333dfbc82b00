/* Reads the stacks of a live process. A thread that is blocked is read as it lies, and the reading counts if it has not
 * run meanwhile. Only the others are stopped. */
#include "core/base/error.h"
#include "core/base/system.h"
#include "outside/support/files.h"
#include "outside/target/process/capture.h"
#include "outside/target/process/process.h"
#include "outside/target/registers.h"
#include "outside/target/system_calls.h"

#include <errno.h>

enum {
    PEEK_ATTEMPTS = 4
};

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
        if (!is_there || attempt == PEEK_ATTEMPTS)
            return GRAPNEL_OK;
        if (after.is_off_cpu)
            TRY(walk_live(&process->user.target, thread, cursor_over(NULL, 0, 0), &end, error));
    }
}

/* NULL if nothing speaks against stopping it. */
static const char *reason_to_leave(struct process_target *process, const struct task_view *view, bool is_blocked)
{
    if (process->is_our_tracee)
        return NULL;
    if (view->tracer)
        return arena_print(&process->user.target.moment, "it cannot be stopped to read more: pid %d traces it",
                           view->tracer);
    if (is_blocked && view->state == 'S' && system_call_may_fall_short(view->system_call))
        return "it was not stopped to read more, since that could cut its write short";
    return NULL;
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

static bool take_registers(struct target *target, const struct capture *capture, struct target_thread *thread)
{
    struct cursor words = cursor_over(capture->registers.words, capture->registers.size, 0);
    return !capture->failure && registers_from_linux(target->cpu, words, &target->moment, thread);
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
};

static void batch_free(struct batch *batch)
{
    VECTOR_FOR_EACH (capture, &batch->captures)
        free((void *)capture->stack.data);
    free(batch->captures.items);
    free((void *)batch->threads.items);
}

static bool batch_add(struct batch *batch, struct target_thread *thread)
{
    return VECTOR_ADD(&batch->threads, thread) && VECTOR_ADD(&batch->captures, (struct capture){.tid = thread->tid});
}

static void batch_capture(struct batch *batch, const struct process_target *process)
{
    capture_threads(&(struct capture_request){.captures = batch->captures.items,
                                              .count = batch->captures.count,
                                              .mappings = &process->mappings,
                                              .are_our_tracees = process->is_our_tracee});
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
        const char *reason = reason_to_leave(process, (const struct task_view *)thread->own, thread->stack);
        if (reason)
            TRY(give_up(target, thread, reason, error));
        else if (!batch_add(&batch, thread))
            return FAIL_NO_MEMORY(error);
    }
    batch_capture(&batch, process);
    for (size_t i = 0; i < batch.captures.count; i++)
        TRY(walk_captured(target, &batch.captures.items[i], batch.threads.items[i], error));
    return GRAPNEL_OK;
}

enum grapnel_status process_read_registers(struct target *target, struct target_thread *thread,
                                           struct grapnel_error *error)
{
    static const char cannot[] = "cannot read the thread's registers: ";
    struct process_target *process = (struct process_target *)target;
    CLEANUP(task_files_close) struct task_files files = task_files_open(process->tasks, thread->tid);
    struct task_view view;
    const char *reason = task_look(&files, &view) ? reason_to_leave(process, &view, true) : NULL;
    if (reason)
        return FAIL(error, GRAPNEL_UNSAFE, cannot, reason);
    CLEANUP(batch_free) struct batch batch = {0};
    if (!batch_add(&batch, thread))
        return FAIL_NO_MEMORY(error);
    batch_capture(&batch, process);
    const struct capture *capture = batch.captures.items;
    if (take_registers(target, capture, thread))
        return GRAPNEL_OK;
    return FAIL(error, status_from_errno(capture->failure), cannot, reason_of_failure(capture->failure));
}
