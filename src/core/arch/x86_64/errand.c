#include "core/arch/errand.h"

#include <cpuid.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/user.h>

enum {
    RED_ZONE = 128,
    SYSCALL_INSTRUCTION_SIZE = 2,
};

/* What a call that was interrupted returns inside the kernel. */
enum {
    ERESTARTSYS = 512,
    ERESTARTNOINTR = 513,
    ERESTARTNOHAND = 514,
    ERESTART_RESTARTBLOCK = 516,
};

_Static_assert(offsetof(struct errand, calls) == 120 && offsetof(struct errand, registers) == 920 &&
                   sizeof(struct errand_call) == 88,
               "as in errand_code.S");

bool errand_is_supported(void)
{
    unsigned features[4] = {0};
    return __get_cpuid(1, &features[0], &features[1], &features[2], &features[3]) && (features[2] & bit_OSXSAVE);
}

static struct user_regs_struct copy_of(const void *registers)
{
    struct user_regs_struct copy;
    memcpy(&copy, registers, sizeof copy);
    return copy;
}

struct halted_call errand_halted_call(const void *registers)
{
    struct user_regs_struct saved = copy_of(registers);
    int64_t number = (int64_t)saved.orig_rax;
    int64_t failure = -(int64_t)saved.rax;
    bool was_interrupted = failure == EINTR || (failure >= ERESTARTSYS && failure <= ERESTART_RESTARTBLOCK);
    return (struct halted_call){number, saved.rsi, number >= 0 && was_interrupted};
}

uint64_t errand_address(const void *registers)
{
    return copy_of(registers).rsp - RED_ZONE - sizeof(struct errand);
}

/* As the kernel would have. rt_sigreturn could restore the registers too, but it forgets how long a sleep had left. */
static void restart_call(struct errand *errand, struct user_regs_struct *back)
{
    int64_t failure = -(int64_t)back->rax;
    errand->restarts = failure != ERESTARTNOINTR;
    errand->restarting_flags = failure == ERESTARTSYS ? SA_RESTART : 0;
    back->rax = failure == ERESTART_RESTARTBLOCK ? SYS_restart_syscall : back->orig_rax;
    back->rip -= SYSCALL_INSTRUCTION_SIZE;
}

void errand_divert(struct errand *errand, void *registers, uint64_t code)
{
    struct user_regs_struct back = copy_of(registers);
    if (errand_halted_call(registers).was_waiting)
        restart_call(errand, &back);
    const uint64_t popped[ERRAND_REGISTERS] = {back.rax, back.rbx, back.rcx, back.rdx,    back.rsi, back.rdi,
                                               back.rbp, back.r8,  back.r9,  back.r10,    back.r11, back.r12,
                                               back.r13, back.r14, back.r15, back.eflags, back.rip};
    memcpy(errand->registers, popped, sizeof popped);

    struct user_regs_struct away = copy_of(registers);
    away.rbx = errand_address(registers);
    away.rsp = away.rbx + sizeof errand->scratch;
    away.rip = code;
    away.orig_rax = (uint64_t)-1;
    memcpy(registers, &away, sizeof away);
}
