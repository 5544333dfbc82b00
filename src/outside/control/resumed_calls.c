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

static struct cut_call *call_of(const struct resumed_calls *resumed, int tid)
{
    VECTOR_FOR_EACH (cut, &resumed->calls)
        if (cut->tid == tid)
            return cut;
    return NULL;
}

void resumed_calls_forget(struct resumed_calls *resumed, int tid)
{
    struct cut_call *cut = call_of(resumed, tid);
    if (cut)
        *cut = resumed->calls.items[--resumed->calls.count];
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

static void finish(struct resumed_calls *resumed, const struct cut_call *cut)
{
    tracee_return_from(cut->tid, &cut->made);
    resumed_calls_forget(resumed, cut->tid);
}

static void go_on(struct resumed_calls *resumed, struct cut_call *cut, long signal)
{
    int tid = cut->tid;
    struct tracee_call rest;
    if (cut->deadline && system_milliseconds() >= cut->deadline) {
        cut->made.result = cut->timeout_result;
    } else if ((cut->deadline || !resumed->is_closing) && cut_call_rest(cut, &rest)) {
        rest.pc = cut->made.pc;
        tracee_make_call(tid, &rest);
        if (resumed->is_closing)
            resumed_calls_forget(resumed, tid);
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
    bool is_interrupted = tracee_result_is_interruption(result);
    if (!is_interrupted && (cut->deadline || result > 0))
        cut->made.result = cut->deadline ? result : cut->made.result + result;
    /* What a wait gave at last may be a transfer that fell short. */
    struct tracee_call made = cut->made;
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
    struct cut_call *cut = call_of(resumed, tid);
    if (signal == SYSTEM_CALL_STOP) {
        if (cut)
            handle_system_call(resumed, cut);
        else
            ptrace(PTRACE_CONT, tid, NULL, 0L);
        return true;
    }
    if (event && event != PTRACE_EVENT_STOP) {
        resumed_calls_forget(resumed, tid);
        return false;
    }
    if (cut && !is_needless(tid, event, signal)) {
        finish(resumed, cut);
        return false;
    }
    if (!cut) {
        struct tracee_registers registers;
        struct tracee_call made;
        struct cut_call found;
        if (!tracee_read_registers(tid, &registers) || !tracee_call_of(&registers, &made) ||
            !cut_call_recognise(tid, &made, &found) || !is_needless(tid, event, signal) ||
            !VECTOR_ADD(&resumed->calls, found))
            return false;
        cut = &resumed->calls.items[resumed->calls.count - 1];
    }
    go_on(resumed, cut, event ? 0 : signal);
    return true;
}

int resumed_calls_expire(const struct resumed_calls *resumed)
{
    uint64_t now = system_milliseconds();
    uint64_t least = INT_MAX;
    VECTOR_FOR_EACH (cut, &resumed->calls) {
        if (cut->deadline && cut->deadline <= now)
            ptrace(PTRACE_INTERRUPT, cut->tid, NULL, NULL);
        else if (cut->deadline)
            least = LESSER(least, cut->deadline - now);
    }
    return resumed->calls.count ? (int)least : -1;
}
