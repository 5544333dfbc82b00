#include "outside/target/fault.h"

#include "core/base/macros.h"

#include <inttypes.h>
#include <signal.h>

/* How far from the stack pointer a frame's first access may lie. */
enum {
    BELOW_STACK = 4 << 10,
    ABOVE_STACK = 64 << 10
};

static const struct {
    int signal, code;
    bool has_address;
    const char *text;
} causes[] = {
    {SIGSEGV, SEGV_MAPERR, true, "nothing is mapped"},
    {SIGSEGV, SEGV_ACCERR, true, "the access is not allowed"},
    {SIGSEGV, SI_KERNEL, false, "an address is not canonical or not aligned, or an instruction is privileged"},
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
        const char *text =
            signal == SIGSEGV && is_overflow(target, thread, address) ? "stack overflow" : causes[i].text;
        thread->fault =
            causes[i].has_address ? arena_print(&target->moment, "%s at 0x%" PRIx64, text, address) : causes[i].text;
    }
}
