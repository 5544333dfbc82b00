#include "outside/target/process/tracee.h"

#include <elf.h>
#include <errno.h>
#include <linux/major.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/user.h>

/* The kernel's ERESTARTSYS, ERESTARTNOINTR and ERESTARTNOHAND. */
enum {
    RESTART_IF_ASKED = -512,
    RESTART_ALWAYS = -513,
    RESTART_UNLESS_HANDLED = -514
};

bool tracee_read_registers(int tid, struct tracee_registers *registers)
{
    struct iovec into = {registers->words, sizeof registers->words};
    bool is_read = ptrace(PTRACE_GETREGSET, tid, (long)NT_PRSTATUS, &into) == 0;
    registers->size = is_read ? into.iov_len : 0;
    return is_read;
}

#ifdef __x86_64__
enum {
    CODE_SEGMENT_64 = 0x33,
    SYSCALL_SIZE = 2
};

bool tracee_call_of(const struct tracee_registers *registers, struct tracee_call *call)
{
    struct user_regs_struct saved;
    memcpy(&saved, registers->words, sizeof saved);
    *call = (struct tracee_call){(int64_t)saved.orig_rax,
                                 (int64_t)saved.rax,
                                 {saved.rdi, saved.rsi, saved.rdx, saved.r10, saved.r8, saved.r9},
                                 saved.rip};
    return registers->size == sizeof saved && saved.cs == CODE_SEGMENT_64 && call->number >= 0;
}

static void set_result(int tid, long result)
{
    ptrace(PTRACE_POKEUSER, tid, offsetof(struct user_regs_struct, rax), result);
}

static void set_call(int tid, const struct tracee_call *call, bool has_returned)
{
    struct user_regs_struct saved;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &saved) != 0)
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
    ptrace(PTRACE_SETREGS, tid, NULL, &saved);
}
#else /* the kernel has settled the call's result before the stop */
bool tracee_call_of(const struct tracee_registers *registers, struct tracee_call *call)
{
    (void)registers, (void)call;
    return false;
}

static void set_result(int tid, long result)
{
    (void)tid, (void)result;
}

static void set_call(int tid, const struct tracee_call *call, bool has_returned)
{
    (void)tid, (void)call, (void)has_returned;
}
#endif

void tracee_make_call(int tid, const struct tracee_call *call)
{
    set_call(tid, call, false);
}

void tracee_return_from(int tid, const struct tracee_call *call)
{
    set_call(tid, call, true);
}

bool tracee_result_is_interruption(int64_t result)
{
    return result == -EINTR || (result <= RESTART_IF_ASKED && result >= RESTART_UNLESS_HANDLED);
}

void tracee_undo_interruption(int tid, const struct tracee_registers *registers)
{
    struct tracee_call call;
    /* close has done its work even so. */
    if (tracee_call_of(registers, &call) && call.number != SYS_close && call.result == -EINTR)
        set_result(tid, RESTART_UNLESS_HANDLED);
}

bool tracee_reads_endless_source(int tid, const struct tracee_call *call)
{
    enum {
        ZERO = 5,
        FULL = 7,
        URANDOM = 9
    };
    if (call->number != SYS_read && call->number != SYS_readv && call->number != SYS_pread64)
        return call->number == SYS_getrandom;
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", tid, (int)call->arguments[0]);
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISCHR(file.st_mode) || major(file.st_rdev) != MEM_MAJOR)
        return false;
    return minor(file.st_rdev) == ZERO || (minor(file.st_rdev) >= FULL && minor(file.st_rdev) <= URANDOM);
}

void tracee_repeat_short_read(int tid, const struct tracee_registers *registers)
{
    struct tracee_call call;
    if (!tracee_call_of(registers, &call) || call.result <= 0)
        return;
    bool may_be_short =
        call.number == SYS_readv || (uint64_t)call.result < call.arguments[call.number == SYS_getrandom ? 1 : 2];
    if (may_be_short && tracee_reads_endless_source(tid, &call))
        set_result(tid, RESTART_ALWAYS);
}
