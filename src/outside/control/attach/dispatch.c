#include "outside/control/attach/dispatch.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

bool dispatch_is_own_stop(int tid)
{
    siginfo_t info = {0};
    ptrace(PTRACE_GETSIGINFO, tid, NULL, &info);
    return info.si_code >> 8 == PTRACE_EVENT_STOP && info.si_signo == SIGTRAP;
}

/* Through ptrace: some kernels let nothing else write to a page of code. */
bool dispatch_write_code(int tid, const struct attach_site *site)
{
    struct extent room = site->code;
    for (uint64_t address = room.start; address < room.end; address += sizeof(long)) {
        long word = 0;
        for (size_t i = 0; i < sizeof word && address + i < room.end; i++)
            ((uint8_t *)&word)[i] = attach_site_code_byte(site, address - room.start + i);
        if (ptrace(PTRACE_POKETEXT, tid, address, word) != 0)
            return false;
    }
    return true;
}

bool dispatch_write(int tid, uint64_t address, const void *data, size_t size)
{
    return process_vm_writev(tid, &(struct iovec){(void *)data, size}, 1, &(struct iovec){(void *)address, size}, 1,
                             0) == (ssize_t)size;
}

bool dispatch_errand(struct capture *capture, struct errand *errand, uint64_t entry, uint64_t blocked)
{
    const int tid = capture->tid;
    if (ptrace(PTRACE_GETSIGMASK, tid, sizeof errand->own_signals, &errand->own_signals) != 0)
        return false;
    errand->blocked_signals = errand->own_signals | blocked;
    struct tracee_registers away = capture->registers;
    if (!errand_divert(errand, tid, &capture->call, away.words, entry) ||
        !dispatch_write(tid, errand_address(capture->registers.words), errand, sizeof *errand) ||
        ptrace(PTRACE_SETREGSET, tid, (long)NT_PRSTATUS, &(struct iovec){away.words, away.size}) != 0)
        return false;
    capture->call = (struct stopped_call){.number = -1};
    /* The errand does this too, but a signal that has come meanwhile would be handled before it could. */
    ptrace(PTRACE_SETSIGMASK, tid, sizeof errand->blocked_signals, &errand->blocked_signals);
    return true;
}
