/* A callee that changes all that its calling convention allows. With CHECK_STACKS it also unwinds, and aborts unless
 * it gets back to the program's start. */
#include <stdio.h>
#include <stdlib.h>
#include <unwind.h>

void trample(void);

static unsigned long calls;

#ifdef CHECK_STACKS
static _Unwind_Ptr outermost;

static _Unwind_Reason_Code keep_last(struct _Unwind_Context *context, void *last)
{
    if (_Unwind_GetIP(context))
        *(_Unwind_Ptr *)last = _Unwind_GetIP(context);
    return _URC_NO_REASON;
}

static _Unwind_Ptr find_outermost(void)
{
    _Unwind_Ptr last = 0;
    _Unwind_Backtrace(keep_last, &last);
    return last;
}

__attribute__((constructor)) static void remember_outermost(void)
{
    outermost = find_outermost();
}
#endif

#define EACH_OF_16(text) ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" text "\n.endr\n"
#define UPPER_16(text) ".irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n" text "\n.endr\n"

/* Last in its caller, and so with nothing of the caller's in these registers. */
static inline __attribute__((always_inline)) void overwrite_registers(void)
{
#if defined __x86_64__
    __asm__ volatile(".irp r,rax,rcx,rdx,rsi,rdi,r8,r9,r10,r11\nmov $-3, %\\r\n.endr\n" EACH_OF_16(
        "pcmpeqb %xmm\\n, %xmm\\n") ".rept 8\nfldpi\n.endr\n.rept 8\nfstp %st\n.endr\ncmp %rax, %rcx");
#ifdef __AVX__
    __asm__ volatile("vzeroall");
#endif
#ifdef __AVX512F__
    __asm__ volatile(UPPER_16("vpxord %zmm\\n, %zmm\\n, %zmm\\n") ".irp n,1,2,3,4,5,6,7\nkxorw %k0, %k0, %k\\n\n.endr");
#endif
#elif defined __aarch64__
    /* Only the low halves of v8 to v15 are kept for the caller. */
    __asm__ volatile(EACH_OF_16("mov x\\n, #-3") "mov x16, x0\nmov x17, x0\nmov x18, x0\ncmp x0, x1\n" EACH_OF_16(
        ".if \\n < 8\nmovi v\\n\\().16b, #7\n.else\nmov v\\n\\().d[1], x0\n.endif") UPPER_16("movi v\\n\\().16b, #7"));
#ifdef __ARM_FEATURE_SVE
    __asm__ volatile(EACH_OF_16("pfalse p\\n\\().b"));
#endif
#else
    __asm__ volatile(".irp r,t0,t1,t2,t3,t4,t5,t6,a0,a1,a2,a3,a4,a5,a6,a7\nli \\r, -3\n.endr\n"
                     ".irp n,0,1,2,3,4,5,6,7,10,11,12,13,14,15,16,17,28,29,30,31\nfmv.d.x f\\n, a0\n.endr");
#ifdef __riscv_vector
    __asm__ volatile("vsetvli a0, zero, e8, m8, ta, ma\n.irp n,0,8,16,24\nvmv.v.i v\\n, 7\n.endr");
#endif
#endif
}

void trample(void)
{
    /* Now and then, since it is slow. */
    if (calls++ % 1021 == 0) {
        char scrap[512];
        snprintf(scrap, sizeof scrap, "%f %Lf", (double)calls / 3, (long double)calls / 7);
    }
    volatile double inexact = (double)calls / 3;
    (void)inexact;
#ifdef CHECK_STACKS
    if (find_outermost() != outermost) {
        fprintf(stderr, "the stack is lost at call %lu\n", calls);
        abort();
    }
#endif
    overwrite_registers();
}

__attribute__((destructor)) static void report(void)
{
    fprintf(stderr, "calls: %lu\n", calls);
}
