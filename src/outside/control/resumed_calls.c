#include "outside/control/resumed_calls.h"

#include "core/base/macros.h"
#include "core/base/system.h"
#include "outside/support/files.h"
#include "outside/target/proc.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum {
    SYSTEM_CALL_STOP = SIGTRAP | 0x80
};

static struct cut_call *call_of(const struct cut_calls *calls, int tid)
{
    VECTOR_FOR_EACH (cut, &calls->each)
        if (cut->tid == tid)
            return cut;
    return NULL;
}

static void drop(struct cut_calls *calls, int tid)
{
    struct cut_call *cut = call_of(calls, tid);
    if (cut)
        *cut = calls->each.items[--calls->each.count];
}

void resumed_calls_forget(struct resumed_calls *resumed, int tid)
{
    drop(&resumed->calls, tid);
    drop(&resumed->ended, tid);
}

static void note_end(struct resumed_calls *resumed, int tid, const struct stopped_call *call)
{
    drop(&resumed->ended, tid);
    if (stopped_calls_are_forgotten)
        (void)VECTOR_ADD(&resumed->ended.each, (struct cut_call){.tid = tid, .made = *call});
}

static const struct stopped_call *end_at(const struct resumed_calls *resumed, int tid, const struct stopped_call *call)
{
    const struct cut_call *last = call_of(&resumed->ended, tid);
    return last && last->made.pc == call->pc && last->made.sp == call->sp ? &last->made : NULL;
}

/* A signal that a handler has blocked comes as that returns to the call's end. The first argument gives that away. */
static struct stopped_call read_call(const struct resumed_calls *resumed, int tid)
{
    struct tracee_registers registers;
    tracee_read_registers(tid, &registers);
    struct stopped_call call = stopped_call_read(tid, registers.words, registers.size);
    if (!call.is_doubtful || (call.result != -EINTR && call.result <= 0))
        return call;
    const struct stopped_call *end = end_at(resumed, tid, &call);
    call.is_doubtful = end ? stopped_call_is_restart(end->result) || end->arguments[0] != call.arguments[0]
                           : tracee_may_have_left_handler(tid, &registers, call.sp);
    return call;
}

/* Whether the thread would have slept on if it were not traced. */
static bool is_needless(int tid, int event, int signal)
{
    if (event)
        return event == PTRACE_EVENT_STOP && signal == SIGTRAP;
    AUTO_FREE char *status = file_read("/proc/%d/status", tid);
    bool is_quiet = signal == SIGCHLD || signal == SIGWINCH || signal == SIGURG || signal == SIGCONT;
    return status &&
           (proc_has_signal(status, "SigIgn:", signal) || (is_quiet && !proc_has_signal(status, "SigCgt:", signal)));
}

void resumed_calls_undo_interruption(struct resumed_calls *resumed, int tid, int signal)
{
    struct stopped_call call = read_call(resumed, tid);
    bool is_unfinished = call.number >= 0 && (call.result > 0 || stopped_call_is_interruption(call.result));
    if (stopped_calls_are_forgotten && signal && is_unfinished && !(call.is_doubtful && end_at(resumed, tid, &call)) &&
        !is_needless(tid, 0, signal))
        note_end(resumed, tid, &call);
    tracee_undo_interruption(tid, &call, signal);
}

static void finish(struct resumed_calls *resumed, const struct cut_call *cut)
{
    stopped_call_return(cut->tid, &cut->made);
    note_end(resumed, cut->tid, &cut->made);
    drop(&resumed->calls, cut->tid);
}

static void go_on(struct resumed_calls *resumed, struct cut_call *cut, long signal)
{
    int tid = cut->tid;
    struct stopped_call rest;
    if (cut->deadline && system_milliseconds() >= cut->deadline) {
        cut->made.result = cut->timeout_result;
    } else if ((cut->deadline || !resumed->is_closing) && cut_call_rest(cut, &rest)) {
        rest.pc = cut->made.pc;
        stopped_call_make(tid, &rest);
        if (resumed->is_closing)
            drop(&resumed->calls, tid);
        ptrace(resumed->is_closing ? PTRACE_CONT : PTRACE_SYSCALL, tid, NULL, signal);
        return;
    }
    finish(resumed, cut);
    ptrace(PTRACE_CONT, tid, NULL, signal);
}

static void handle_system_call(struct resumed_calls *resumed, struct cut_call *cut)
{
    int tid = cut->tid;
    struct __ptrace_syscall_info info = {0};
    ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof info, &info);
    if (info.op != PTRACE_SYSCALL_INFO_EXIT) {
        /* Any stop uses up a request to stop. */
        if (resumed->is_closing)
            ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
        ptrace(PTRACE_SYSCALL, tid, NULL, 0L);
        return;
    }
    int64_t result = info.exit.rval;
    bool is_interrupted = stopped_call_is_interruption(result);
    if (!is_interrupted && (cut->deadline || result > 0))
        cut->made.result = cut->deadline ? result : cut->made.result + result;
    /* What a wait gave at last may be a transfer that fell short. */
    struct stopped_call made = cut->made;
    if (is_interrupted || (result > 0 && (!cut->deadline || cut_call_recognise(tid, &made, cut)))) {
        go_on(resumed, cut, 0);
        return;
    }
    finish(resumed, cut);
    ptrace(PTRACE_CONT, tid, NULL, 0L);
}

bool resumed_calls_handle(struct resumed_calls *resumed, int tid, int status)
{
    int signal = WSTOPSIG(status);
    int event = status >> 16;
    struct cut_call *cut = call_of(&resumed->calls, tid);
    if (signal == SYSTEM_CALL_STOP) {
        if (cut)
            handle_system_call(resumed, cut);
        else
            ptrace(PTRACE_CONT, tid, NULL, 0L);
        return true;
    }
    if (event && event != PTRACE_EVENT_STOP) {
        drop(&resumed->calls, tid);
        return false;
    }
    if (cut && !is_needless(tid, event, signal)) {
        finish(resumed, cut);
        return false;
    }
    if (!cut) {
        struct stopped_call made = read_call(resumed, tid);
        struct cut_call found;
        if (made.number < 0 || made.is_doubtful || !cut_call_recognise(tid, &made, &found) ||
            !is_needless(tid, event, signal) || !VECTOR_ADD(&resumed->calls.each, found))
            return false;
        cut = call_of(&resumed->calls, tid);
    }
    go_on(resumed, cut, event ? 0 : signal);
    return true;
}

int resumed_calls_expire(const struct resumed_calls *resumed)
{
    uint64_t now = system_milliseconds();
    uint64_t least = INT_MAX;
    VECTOR_FOR_EACH (cut, &resumed->calls.each) {
        if (cut->deadline && cut->deadline <= now)
            ptrace(PTRACE_INTERRUPT, cut->tid, NULL, NULL);
        else if (cut->deadline)
            least = LESSER(least, cut->deadline - now);
    }
    return resumed->calls.each.count ? (int)least : -1;
}
