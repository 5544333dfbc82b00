#include "core/arch/errand.h"

#include <cpuid.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/user.h>

enum {
    RED_ZONE = 128,
    SYSCALL_INSTRUCTION_SIZE = 2,
};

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

const char *errand_obstacle(int tid)
{
    (void)tid;
    return NULL;
}

uint64_t errand_address(const void *registers)
{
    return copy_of(registers).rsp - RED_ZONE - sizeof(struct errand);
}

bool errand_divert(struct errand *errand, int tid, const struct stopped_call *call, void *registers, uint64_t code)
{
    (void)tid;
    struct user_regs_struct back = copy_of(registers);
    /* As the kernel would have. rt_sigreturn could restore the registers too, but it forgets how long a sleep had left.
     */
    if (errand_restart(errand, call)) {
        back.rax = call->result == RESTART_WITH_TIME_LEFT ? SYS_restart_syscall : back.orig_rax;
        back.rip -= SYSCALL_INSTRUCTION_SIZE;
    }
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
    return true;
}
