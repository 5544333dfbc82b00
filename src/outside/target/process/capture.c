/* Nothing here calls wait: it could take a child's exit status from the program that we are a library of, and a signal
 * that was waited for is lost if we are killed. A stop is seen by its registers becoming readable. */
#include "outside/target/process/capture.h"

#include "core/arch/host.h"
#include "core/base/macros.h"
#include "core/base/system.h"
#include "outside/support/files.h"
#include "outside/support/shortage.h"
#include "outside/target/process/tasks.h"
#include "outside/target/registers.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

enum {
    MOST_COPIED = 512 << 10,
    RED_ZONE = 128,
    /* A thread that is on a CPU stops within microseconds. One that has not by then is waiting for a CPU, or is in the
     * kernel, and the next is asked meanwhile. */
    PROMPT_NS = 60000,
    NAP_US = 20,
    LONG_NAP_US = 200,
    PATIENCE_MS = 500, /* since the last stop */
};

struct tracer {
    const struct capture_request *request;
    VECTOR(struct capture *) asked;
    uint8_t *buffer;
};

static uint64_t nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static struct cursor copy_stack(const struct tracer *tracer, const struct capture *capture)
{
    uint64_t sp = capture->registers.words[register_linux_index(&HOST_CPU, HOST_CPU.sp)];
    const struct mapping *mapping = mapping_at(tracer->request->mappings, sp);
    uint64_t start = GREATER(sp - RED_ZONE, mapping ? mapping->start : ROUND_DOWN(sp, SMALL_PAGE));
    size_t size = mapping ? LESSER(mapping->end - start, (uint64_t)MOST_COPIED) : MOST_COPIED;
    ssize_t count = NOTED(process_vm_readv(capture->tid, &(struct iovec){tracer->buffer, size}, 1,
                                           &(struct iovec){(void *)start, size}, 1, 0));
    return cursor_over(tracer->buffer, (size_t)GREATER(count, 0), start);
}

/* No handler starts unseen in a thread that is seized. So one that has waited here since then has not come from one. */
static void read_call(struct capture *capture)
{
    struct stopped_call *call = &capture->call;
    *call = stopped_call_read(capture->tid, capture->registers.words, capture->registers.size);
    if (!call->is_doubtful || (call->pc == capture->seen_pc && call->sp == capture->seen_sp))
        call->is_doubtful = false;
    else if (call->result == -EINTR ? tracee_call_fails_at_stops(capture->tid, call)
                                    : call->result > 0 && tracee_reads_endless_source(capture->tid, call))
        call->is_doubtful = tracee_may_have_left_handler(capture->tid, &capture->registers, call->sp);
}

/* It may have stopped for a signal before it came to our request. Then it must still get that. */
static void release(const struct capture *capture)
{
    siginfo_t info = {0};
    ptrace(PTRACE_GETSIGINFO, capture->tid, NULL, &info);
    bool is_event = info.si_code >> 8 == PTRACE_EVENT_STOP;
    if (!is_event || info.si_signo == SIGTRAP)
        tracee_undo_interruption(capture->tid, &capture->call, is_event ? 0 : info.si_signo);
    if (is_event && info.si_signo == SIGTRAP)
        tracee_repeat_short_read(capture->tid, &capture->call);
    ptrace(PTRACE_DETACH, capture->tid, NULL, is_event ? 0L : (long)info.si_signo);
}

static bool has_gone(int tid)
{
    char byte;
    return process_vm_readv(tid, &(struct iovec){&byte, 1}, 1, &(struct iovec){NULL, 1}, 1, 0) < 0 && errno == ESRCH;
}

/* False if it must be waited for still. */
static bool serve(struct tracer *tracer, struct capture *capture, bool is_late)
{
    if (!tracee_read_registers(capture->tid, &capture->registers)) {
        capture->failure = is_late && has_gone(capture->tid) ? ESRCH : ETIMEDOUT;
        return capture->failure == ESRCH;
    }
    struct cursor stack = copy_stack(tracer, capture);
    if (!tracer->request->are_our_tracees)
        read_call(capture);
    if (tracer->request->hook.run)
        tracer->request->hook.run(capture, stack, tracer->request->hook.context);
    if (!tracer->request->are_our_tracees)
        release(capture);
    void *copy = malloc(stack.left + 1);
    capture->stack = cursor_over(copy ? memcpy(copy, stack.data, stack.left) : NULL, stack.left, stack.address);
    capture->failure = 0;
    return true;
}

static bool serve_all(struct tracer *tracer, bool is_late)
{
    size_t before = tracer->asked.count;
    for (size_t i = before; i-- > 0;)
        if (serve(tracer, tracer->asked.items[i], is_late))
            tracer->asked.items[i] = tracer->asked.items[--tracer->asked.count];
    return tracer->asked.count < before;
}

static bool interrupt(struct capture *capture)
{
    if (ptrace(PTRACE_SEIZE, capture->tid, NULL, 0L) != 0)
        return false;
    struct task_view view = stopped_calls_are_forgotten ? task_look_at_call(capture->tid) : (struct task_view){0};
    capture->seen_pc = view.system_call >= 0 ? view.pc : 0;
    capture->seen_sp = view.sp;
    return ptrace(PTRACE_INTERRUPT, capture->tid, NULL, NULL) == 0;
}

static void ask(struct tracer *tracer, struct capture *capture)
{
    if (!VECTOR_ADD(&tracer->asked, capture))
        return;
    if (tracer->request->are_our_tracees || interrupt(capture))
        return;
    capture->failure = errno == ESRCH || has_gone(capture->tid) ? ESRCH : EPERM;
    tracer->asked.count--;
}

static void *trace(void *argument)
{
    struct tracer *tracer = argument;
    const struct capture_request *request = tracer->request;
    uint64_t mark = shortage_mark();
    if (!request->are_our_tracees)
        prctl(PR_SET_TIMERSLACK, 1L);
    for (size_t i = 0; i < request->count; i++) {
        ask(tracer, &request->captures[i]);
        for (uint64_t end = nanoseconds() + PROMPT_NS; tracer->asked.count && nanoseconds() < end;)
            serve_all(tracer, false);
    }
    for (uint64_t progress = system_milliseconds(), idle = 0; tracer->asked.count && idle < PATIENCE_MS;) {
        usleep(idle < 10 ? NAP_US : LONG_NAP_US);
        if (serve_all(tracer, true))
            progress = system_milliseconds();
        idle = system_milliseconds() - progress;
    }
    return (void *)(intptr_t)shortage_since(mark);
}

/* A thread that never stops cannot be detached from. It is let go when its tracer ends, so that is a thread too. */
static void trace_on_own_thread(struct tracer *tracer)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    bool has_started = pthread_create(&thread, NULL, trace, tracer) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    void *shortage = NULL;
    if (has_started)
        pthread_join(thread, &shortage);
    shortage_note((int)(intptr_t)shortage);
}

void capture_threads(const struct capture_request *request)
{
    for (size_t i = 0; i < request->count; i++)
        request->captures[i].failure = ENOMEM;
    AUTO_FREE uint8_t *buffer = request->count ? malloc(MOST_COPIED) : NULL;
    if (!buffer)
        return;
    /* So that its pages do not fault in while a thread waits. */
    explicit_bzero(buffer, MOST_COPIED);
    struct tracer tracer = {.request = request, .buffer = buffer};
    if (request->are_our_tracees)
        trace(&tracer);
    else
        trace_on_own_thread(&tracer);
    free((void *)tracer.asked.items);
}
