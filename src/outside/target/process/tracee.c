#include "outside/target/process/tracee.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>

bool tracee_read_registers(int tid, struct tracee_registers *registers)
{
    struct iovec into = {registers->words, sizeof registers->words};
    bool is_read = ptrace(PTRACE_GETREGSET, tid, (long)NT_PRSTATUS, &into) == 0;
    registers->size = is_read ? into.iov_len : 0;
    return is_read;
}

void tracee_undo_interruption(int tid, const struct tracee_registers *registers)
{
#ifdef __x86_64__
    const long restart_unless_handled = -514; /* the kernel's ERESTARTNOHAND */
    struct user_regs_struct saved;
    memcpy(&saved, registers->words, sizeof saved);
    /* close has done its work even so. */
    if (registers->size == sizeof saved && (long)saved.orig_rax >= 0 && saved.orig_rax != SYS_close &&
        (long)saved.rax == -EINTR)
        ptrace(PTRACE_POKEUSER, tid, offsetof(struct user_regs_struct, rax), restart_unless_handled);
#else /* the kernel has settled the call's result before the stop */
    (void)tid, (void)registers;
#endif
}
