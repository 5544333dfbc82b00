/* For AArch64. Fills every register, and then spins, sleeps or reads until stdin ends. It fails if one has changed. */
#include "scenario.h"

#ifdef __aarch64__
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>

enum {
    PAGE = 4096,
    LONGEST_VECTOR = 256
};

/* The assembly knows this layout. x0 to x2 and x8 serve the system call, or the loop. */
static struct state {
    unsigned long x[31], flags, rounding, unused;
    unsigned char plain[32][16], scalable[48][LONGEST_VECTOR];
} before, after;

static volatile int is_over;

/* With `before->x[8]` negative it spins through indirect branches, until the int at x1 is set. */
void hold(const struct state *before, struct state *after, int has_sve);
__asm__(".arch armv8.5-a+sve\n"
        ".macro each_vector operation, base\n"
        "    .irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        "    \\operation q\\n, [\\base, #272 + 16 * \\n]\n"
        "    .endr\n"
        "    cbz w2, 1f\n"
        "    add x3, \\base, #784\n"
        "    .irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        "    \\operation z\\n, [x3]\n"
        "    add x3, x3, #256\n"
        "    .endr\n"
        "    .irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
        "    \\operation p\\n, [x3]\n"
        "    add x3, x3, #256\n"
        "    .endr\n"
        "1:\n"
        ".endm\n"
        ".macro each_integer operation\n"
        "    .irp n,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30\n"
        "    \\operation x\\n, [x0, #8 * \\n]\n"
        "    .endr\n"
        ".endm\n"
        ".macro each_saved operation\n"
        "    .irp n,19,20,21,22,23,24,25,26,27,28,29,30\n"
        "    \\operation x\\n, [sp, #8 * (\\n - 16)]\n"
        "    .cfi_rel_offset \\n, 8 * (\\n - 16)\n"
        "    .endr\n"
        "    .irp n,8,9,10,11,12,13,14,15\n"
        "    \\operation d\\n, [sp, #8 * (\\n + 8)]\n"
        "    .endr\n"
        ".endm\n"
        ".text\n"
        ".balign 4096\n"
        ".type hold, %function\n"
        "hold:\n"
        "    .cfi_startproc\n"
        "    paciasp\n"
        "    .cfi_negate_ra_state\n"
        "    sub sp, sp, #192\n"
        "    .cfi_def_cfa_offset 192\n"
        "    stp x1, x2, [sp]\n"
        "    each_saved str\n"
        "    each_vector ldr, x0\n"
        "    ldp x3, x4, [x0, #248]\n"
        "    msr nzcv, x3\n"
        "    msr fpcr, x4\n"
        "    each_integer ldr\n"
        "    ldr x0, [x0]\n"
        "    tbnz x8, #63, 2f\n"
        "    svc #0\n"
        "    b 3f\n"
        "2:  bti j\n"
        "    ldr w0, [x1]\n"
        "    cbnz w0, 3f\n"
        "    adr x0, 2b\n"
        "    br x0\n"
        "3:  ldr x0, [sp]\n"
        "    each_integer str\n"
        "    mrs x3, nzcv\n"
        "    mrs x4, fpcr\n"
        "    stp x3, x4, [x0, #248]\n"
        "    ldr x2, [sp, #8]\n"
        "    each_vector str, x0\n"
        "    msr fpcr, xzr\n"
        "    each_saved ldr\n"
        "    add sp, sp, #192\n"
        "    autiasp\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".size hold, . - hold\n"
        ".balign 4096\n");

static void guard(unsigned long address)
{
    if (getauxval(AT_HWCAP2) & HWCAP2_BTI)
        MUST(mprotect((void *)(address / PAGE * PAGE), PAGE, PROT_READ | PROT_EXEC | PROT_BTI) == 0);
}

/* That is where an errand's code goes. It holds unwind tables, and no function. */
static int guard_end_of_code(struct dl_phdr_info *module, size_t size, void *unused)
{
    for (const Elf64_Phdr *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum; segment++)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && strstr(module->dlpi_name, "/libc.so"))
            guard(module->dlpi_addr + segment->p_vaddr + segment->p_memsz);
    return !size || unused;
}

static void on_input(int number)
{
    is_over = number;
}

static void check(long number, unsigned long first, const volatile void *second, unsigned long third)
{
    static char alternate[1 << 16];
    stack_t stack = {.ss_sp = alternate, .ss_size = sizeof alternate};
    int has_sve = number < 0 && getauxval(AT_HWCAP) & HWCAP_SVE; /* a system call drops it */
    for (size_t i = 0; i < sizeof before; i++)
        ((unsigned char *)&before)[i] = (unsigned char)random();
    for (int i = 0; i < 32; i++)
        memcpy(before.plain[i], before.scalable[i], sizeof before.plain[i]);
    after = before;
    before.x[0] = first;
    before.x[1] = (unsigned long)second;
    before.x[2] = third;
    before.x[8] = (unsigned long)number;
    before.flags = 0xa0000000;
    before.rounding = 1 << 22;
    signal(SIGIO, on_input);
    MUST(sigaltstack(&stack, NULL) == 0 && fcntl(STDIN_FILENO, F_SETOWN, getpid()) == 0);
    MUST(fcntl(STDIN_FILENO, F_SETFL, O_ASYNC) == 0);
    guard((unsigned long)hold);
    dl_iterate_phdr(guard_end_of_code, NULL);
    MUST(write(STDOUT_FILENO, "ready\n", 6) == 6);

    hold(&before, &after, has_sve);
    after.x[0] = before.x[0];
    after.x[8] = after.x[8] == SYS_restart_syscall ? SYS_nanosleep : after.x[8];
    MUST(!memcmp(&before, &after, sizeof before));
    MUST(sigaltstack(NULL, &stack) == 0 && stack.ss_sp == alternate && !stack.ss_flags);
}

static void spins(void)
{
    check(-1, 0, &is_over, 0);
}

static void sleeps(void)
{
    check(SYS_nanosleep, (unsigned long)&(struct timespec){.tv_sec = 9999}, NULL, 0);
}

static void reads(void)
{
    check(SYS_read, STDIN_FILENO, &(char){0}, 1);
}

int main(int count, char **arguments)
{
    static const struct scenario scenarios[] = {SCENARIO(spins), SCENARIO(sleeps), SCENARIO(reads), {0}};
    return count < 2 ? 98 : run_scenario(arguments, scenarios);
}
#endif
