#include "outside/target/process/tracee.h"

#include "core/arch/host.h"
#include "core/base/system.h"
#include "core/base/text.h"
#include "outside/support/files.h"
#include "outside/target/proc.h"

#include <elf.h>
#include <linux/major.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

bool tracee_read_registers(int tid, struct tracee_registers *registers)
{
    struct iovec into = {registers->words, sizeof registers->words};
    bool is_read = ptrace(PTRACE_GETREGSET, tid, (long)NT_PRSTATUS, &into) == 0;
    registers->size = is_read ? into.iov_len : 0;
    registers->thread_pointer = 0;
    if (is_read && HOST_CPU.elf_machine == EM_AARCH64)
        ptrace(PTRACE_GETREGSET, tid, (long)NT_ARM_TLS, &(struct iovec){&registers->thread_pointer, sizeof(uint64_t)});
    return is_read;
}

bool tracee_may_have_left_handler(int tid, const struct tracee_registers *registers, uint64_t sp)
{
    enum {
        LARGEST_FRAME = 4 * SMALL_PAGE
    };
    uint8_t below[LARGEST_FRAME];
    /* The stack may end before that. */
    for (size_t size = sizeof below; size; size -= SMALL_PAGE / 4)
        if (process_vm_readv(tid, &(struct iovec){below, size}, 1, &(struct iovec){(void *)(sp - size), size}, 1, 0) >
            0)
            return memmem(below, size, registers->words, registers->size - sizeof(uint64_t)); /* but for the flags */
    return true;
}

struct descriptor_path {
    char text[64];
};

static struct descriptor_path path_of_first_argument(int tid, const struct stopped_call *call)
{
    struct descriptor_path path;
    snprintf(path.text, sizeof path.text, "/proc/%d/fd/%d", tid, (int)call->arguments[0]);
    return path;
}

bool tracee_call_fails_at_stops(int tid, const struct stopped_call *call)
{
    char file[64] = "";
    system_read_link(path_of_first_argument(tid, call).text, file, sizeof file);
    switch (call->number) {
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
        return text_after(file, "anon_inode:[eventpoll]");
    case SYS_io_uring_enter:
        return text_after(file, "anon_inode:[io_uring]");
    case SYS_accept:
    case SYS_accept4:
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
        return text_after(file, "socket:");
    default:
        return false;
    }
}

bool tracee_reads_endless_source(int tid, const struct stopped_call *call)
{
    enum {
        ZERO = 5,
        FULL = 7,
        URANDOM = 9
    };
    if (call->number != SYS_read && call->number != SYS_readv && call->number != SYS_pread64)
        return call->number == SYS_getrandom;
    struct stat file;
    if (stat(path_of_first_argument(tid, call).text, &file) != 0 || !S_ISCHR(file.st_mode) ||
        major(file.st_rdev) != MEM_MAJOR)
        return false;
    return minor(file.st_rdev) == ZERO || (minor(file.st_rdev) >= FULL && minor(file.st_rdev) <= URANDOM);
}

static bool is_handler_due(int tid, int signal)
{
    AUTO_FREE char *status = file_read("/proc/%d/status", tid);
    uint64_t due = (proc_set(status, "SigPnd:") | proc_set(status, "ShdPnd:")) & ~proc_set(status, "SigBlk:");
    return (due | (signal ? 1ULL << (signal - 1) : 0)) & proc_set(status, "SigCgt:");
}

void tracee_undo_interruption(int tid, const struct stopped_call *call, int signal)
{
    /* close has done its work even so. */
    if (call->number < 0 || call->is_doubtful || call->number == SYS_close || call->result != -EINTR ||
        (stopped_calls_are_forgotten && is_handler_due(tid, signal)))
        return;
    struct stopped_call again = *call;
    again.result = RESTART_UNLESS_HANDLED;
    stopped_call_return(tid, &again);
}

void tracee_repeat_short_read(int tid, const struct stopped_call *call)
{
    if (call->is_doubtful || call->result <= 0)
        return;
    bool may_be_short =
        call->number == SYS_readv || (uint64_t)call->result < call->arguments[call->number == SYS_getrandom ? 1 : 2];
    if (may_be_short && tracee_reads_endless_source(tid, call))
        stopped_call_make(tid, call);
}
