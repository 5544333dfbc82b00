#include "core/arch/stopped_call.h"

#include "core/base/system.h"

#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>

enum {
    CODE_SEGMENT_64 = 0x33,
    SYSCALL_SIZE = 2
};

const bool stopped_calls_are_forgotten = false;

struct stopped_call stopped_call_read(int tid, const void *registers, size_t size)
{
    (void)tid;
    struct user_regs_struct saved = {0};
    if (size == sizeof saved)
        memcpy(&saved, registers, sizeof saved);
    return (struct stopped_call){.number = saved.cs == CODE_SEGMENT_64 ? (int64_t)saved.orig_rax : -1,
                                 .result = (int64_t)saved.rax,
                                 .arguments = {saved.rdi, saved.rsi, saved.rdx, saved.r10, saved.r8, saved.r9},
                                 .pc = saved.rip,
                                 .sp = saved.rsp};
}

static void set_call(int tid, const struct stopped_call *call, bool has_returned)
{
    struct user_regs_struct saved;
    if (SYSCALL(ptrace, PTRACE_GETREGS, tid, NULL, &saved) != 0)
        return;
    saved.orig_rax = (uint64_t)(has_returned ? call->number : -1);
    saved.rax = (uint64_t)(has_returned ? call->result : call->number);
    saved.rip = has_returned ? call->pc : call->pc - SYSCALL_SIZE;
    saved.rdi = call->arguments[0];
    saved.rsi = call->arguments[1];
    saved.rdx = call->arguments[2];
    saved.r10 = call->arguments[3];
    saved.r8 = call->arguments[4];
    saved.r9 = call->arguments[5];
    SYSCALL(ptrace, PTRACE_SETREGS, tid, NULL, &saved);
}

void stopped_call_make(int tid, const struct stopped_call *call)
{
    set_call(tid, call, false);
}

void stopped_call_return(int tid, const struct stopped_call *call)
{
    set_call(tid, call, true);
}
