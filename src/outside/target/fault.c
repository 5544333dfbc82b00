#include "outside/target/fault.h"

#include "core/base/macros.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/uio.h>

/* How far from the stack pointer a frame's first access may lie. */
enum {
    BELOW_STACK = 4 << 10,
    ABOVE_STACK = 64 << 10,
    STACK_EDGE = 256,
    LARGEST_FRAME = 16 << 20
};

static const struct {
    int signal, code;
    bool has_address;
    const char *text;
} causes[] = {
    {SIGSEGV, SEGV_MAPERR, true, "nothing is mapped"},
    {SIGSEGV, SEGV_ACCERR, true, "the access is not allowed"},
    {SIGSEGV, SI_KERNEL, false,
     "an address is not canonical or not aligned, an instruction is privileged, or a signal frame is bad or has no "
     "room"},
    {SIGSYS, FAULT_SECCOMP, false, "a seccomp filter forbids the system call"},
    {SIGBUS, BUS_ADRALN, true, "the access is not aligned"},
    {SIGBUS, BUS_ADRERR, true, "a mapped file has nothing"},
    {SIGFPE, FPE_INTDIV, false, "an integer division by zero, or one that overflows"},
};

bool fault_is_crash(int signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE || signal == SIGABRT ||
           signal == SIGTRAP || signal == SIGSYS;
}

static bool is_overflow(const struct target *target, const struct target_thread *thread, uint64_t address)
{
    unsigned sp = target->cpu->sp;
    return registers_know(&thread->registers, sp) && address != thread->registers.pc &&
           address - (thread->registers.value[sp] - BELOW_STACK) < BELOW_STACK + ABOVE_STACK;
}

static bool is_accessible(struct target *target, uint64_t address)
{
    char byte;
    /* A live process's /proc/PID/mem reads guard pages too. */
    if (target->options.pid)
        return process_vm_readv(target->options.pid, &(struct iovec){&byte, 1}, 1, &(struct iovec){(void *)address, 1},
                                1, 0) == 1;
    return target_read(target, address, &byte, 1) == 1;
}

/* If a handler's frame does not fit, the kernel sends a SIGSEGV of its own, which has no address. */
static bool is_out_of_stack(struct target *target, const struct target_thread *thread)
{
    uint64_t sp = thread->registers.value[target->cpu->sp];
    if (!registers_know(&thread->registers, target->cpu->sp) || is_accessible(target, sp - STACK_EDGE))
        return false;
    for (uint64_t above = STACK_EDGE; above <= LARGEST_FRAME; above *= 2)
        if (is_accessible(target, sp + above))
            return true;
    return false;
}

void fault_describe(struct target *target, struct cursor signal_info, struct target_thread *thread)
{
    int signal = (int)cursor_signed(&signal_info, 4);
    cursor_take(&signal_info, 4);
    int code = (int)cursor_signed(&signal_info, 4);
    cursor_take(&signal_info, 4);
    uint64_t address = cursor_unsigned(&signal_info, 8); /* or the sender's pid, and then its uid */
    if (signal_info.failed)
        return;
    thread->signal = signal;
    if (code <= SI_USER && (int)address && (int)address != target->pid)
        thread->fault = arena_print(&target->moment, "sent by pid %d", (int)address);
    for (size_t i = 0; i < LENGTH_OF(causes); i++) {
        if (causes[i].signal != signal || causes[i].code != code)
            continue;
        bool has_overflowed = signal == SIGSEGV && (code == SI_KERNEL ? is_out_of_stack(target, thread)
                                                                      : is_overflow(target, thread, address));
        const char *text = has_overflowed ? "stack overflow" : causes[i].text;
        thread->fault = causes[i].has_address ? arena_print(&target->moment, "%s at 0x%" PRIx64, text, address) : text;
    }
}
