/* Before a stop, the kernel forgets the call's number, and takes the thread back to the svc if it means to restart. */
#include "core/arch/stopped_call.h"

#include "core/base/system.h"

#include <elf.h>
#include <linux/futex.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <time.h>

#define SVC 0xd4000001

enum {
    SVC_SIZE = 4,
    NUMBER_REGISTER = 8
};

const bool stopped_calls_are_forgotten = true;

/* An aligned word lies within one page. */
static bool is_svc(int tid, uint64_t address)
{
    uint32_t pair[2] = {0};
    SYSCALL(ptrace, PTRACE_PEEKTEXT, tid, address & ~7ULL, pair);
    return pair[address / SVC_SIZE % 2] == SVC;
}

/* The result has taken its register. The kernel keeps a copy, which it tells only at the kinds of stop that come before
 * a call, and it takes the kind from the stop's siginfo. Putting the call's number back, so that /proc would show the
 * copy, overwrites it in newer kernels. */
static bool read_first_argument(int tid, uint64_t *argument)
{
    siginfo_t own;
    if (SYSCALL(ptrace, PTRACE_GETSIGINFO, tid, NULL, &own) != 0)
        return false;
    siginfo_t before_call = own;
    before_call.si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8;
    struct __ptrace_syscall_info info = {0};
    SYSCALL(ptrace, PTRACE_SETSIGINFO, tid, NULL, &before_call);
    SYSCALL(ptrace, PTRACE_GET_SYSCALL_INFO, tid, sizeof info, &info);
    SYSCALL(ptrace, PTRACE_SETSIGINFO, tid, NULL, &own);
    *argument = info.seccomp.args[0];
    return info.op == PTRACE_SYSCALL_INFO_SECCOMP;
}

/* What the call must have returned, for the kernel to restart it. A futex's timeout is the same for a second try only
 * if it is absolute. */
static int64_t restart_of(const struct stopped_call *call)
{
    bool is_absolute = false;
    switch (call->number) {
    case SYS_futex:
        if (!call->arguments[3])
            return RESTART_IF_ASKED;
        is_absolute = ((int)call->arguments[1] & FUTEX_CMD_MASK) != FUTEX_WAIT;
        return is_absolute ? RESTART_UNLESS_HANDLED : RESTART_WITH_TIME_LEFT;
    case SYS_clock_nanosleep:
        return call->arguments[1] & TIMER_ABSTIME ? RESTART_UNLESS_HANDLED : RESTART_WITH_TIME_LEFT;
    case SYS_nanosleep:
    case SYS_restart_syscall:
        return RESTART_WITH_TIME_LEFT;
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_rt_sigsuspend:
    case SYS_msgrcv:
    case SYS_msgsnd:
    case SYS_epoll_pwait: /* from here on, only an earlier stop of ours has taken it back */
    case SYS_epoll_pwait2:
    case SYS_rt_sigtimedwait:
    case SYS_semtimedop:
        return RESTART_UNLESS_HANDLED;
    default:
        return RESTART_IF_ASKED;
    }
}

struct stopped_call stopped_call_read(int tid, const void *registers, size_t size)
{
    const struct stopped_call none = {.number = -1};
    struct user_regs_struct saved;
    if (size != sizeof saved)
        return none;
    memcpy(&saved, registers, sizeof saved);
    struct stopped_call call = {.number = (int)saved.regs[NUMBER_REGISTER],
                                .result = (int64_t)saved.regs[0],
                                .pc = saved.pc,
                                .sp = saved.sp,
                                .is_doubtful = true};
    memcpy(call.arguments, saved.regs, sizeof call.arguments);
    if (is_svc(tid, saved.pc)) {
        call.pc += SVC_SIZE;
        call.result = restart_of(&call);
        return call;
    }
    return is_svc(tid, saved.pc - SVC_SIZE) && read_first_argument(tid, &call.arguments[0]) ? call : none;
}

static void set_call(int tid, const struct stopped_call *call, bool has_returned)
{
    struct user_regs_struct saved;
    struct iovec all = {&saved, sizeof saved};
    if (SYSCALL(ptrace, PTRACE_GETREGSET, tid, NT_PRSTATUS, &all) != 0)
        return;
    memcpy(saved.regs, call->arguments, sizeof call->arguments);
    saved.regs[NUMBER_REGISTER] = (uint64_t)call->number;
    saved.pc = has_returned ? call->pc : call->pc - SVC_SIZE;
    if (has_returned)
        saved.regs[0] = (uint64_t)call->result;
    /* At the stop that ends a traced call the kernel still knows it, and could take x0 for a request to restart. */
    int no_call = -1;
    struct iovec number = {&no_call, sizeof no_call};
    SYSCALL(ptrace, PTRACE_SETREGSET, tid, NT_ARM_SYSTEM_CALL, &number);
    SYSCALL(ptrace, PTRACE_SETREGSET, tid, NT_PRSTATUS, &all);
}

void stopped_call_make(int tid, const struct stopped_call *call)
{
    set_call(tid, call, false);
}

void stopped_call_return(int tid, const struct stopped_call *call)
{
    set_call(tid, call, !stopped_call_is_restart(call->result));
}
