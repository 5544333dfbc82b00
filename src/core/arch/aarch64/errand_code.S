/* The code of an errand. Here it is data: it runs as a copy in another process, with x19 at the struct errand. Only
 * the functions at its end are reached through a register, and need a landing pad. */
#include "core/arch/assembly.inc"
#include "core/arch/errand_layout.h"

/* The struct's registers are a signal frame. */
#define MACHINE_CONTEXT (REGISTERS + 128 + 176)
#define SAVED_X(number) (8 + 8 * (number)) /* these are from the machine context */
#define SAVED_SP SAVED_X(31)
#define SAVED_PC SAVED_X(32)
#define SAVED_FLAGS SAVED_X(33)
#define SAVED_FP_STATUS 296
#define SAVED_VECTORS 304
#define RESUMES_SLEEP 48 /* the last of the scratch words */

.macro system_call number
        mov     x8, #\number
        svc     #0
.endm

        .section .rodata.errand_code, "a", @progbits
        .balign 4
        .irp    name, code, transfer, wait, before_fork, after_fork, in_child, close_gate, open_gate, code_end
        .globl  errand_\name
        .hidden errand_\name
        .endr
errand_code:
        add     x1, x19, #BLOCKED_SIGNALS
        bl      .Lset_signal_mask

        mov     x0, #0
        mov     x1, #STACK_SIZE
        mov     x2, #READ_WRITE
        mov     x3, #PRIVATE_ANONYMOUS
        mov     x4, #-1
        mov     x5, #0
        system_call __NR_mmap
        tbnz    x0, #63, .Lgive_receipt
        mov     x25, sp
        add     sp, x0, #STACK_SIZE
        ldr     x0, [x19, #ERRNO_LOCATION]
        blr     x0
        mov     x21, x0
        ldr     w22, [x0]
        /* The program may still hold the string, which the next dlopen would free. */
        ldr     x23, [x19, #DLERROR_OFFSET]
        ldr     x24, [x21, x23]
        str     xzr, [x21, x23]

        add     x20, x19, #CALLS
.Lcall:
        bl      .Lload_call
        cbz     x8, .Lleave_stack
        blr     x8
        mov     x2, #RESULT_TO
1:      ldr     x1, [x20, x2]
        cbz     x1, 2f
        str     x0, [x1]
2:      add     x2, x2, #8
        cmp     x2, #RESULT_TO + 8 * RESULT_PLACES
        b.ne    1b
        ldp     w1, w2, [x20, #EXPECTS] /* and how many it skips */
        cmp     w0, w1
        csel    w2, w2, wzr, ne
        add     w2, w2, #1
        mov     w1, #CALL_SIZE
        umaddl  x20, w2, w1, x20
        b       .Lcall

.Lleave_stack:
        str     w22, [x21]
        str     x24, [x21, x23]
        sub     x0, sp, #STACK_SIZE
        mov     sp, x25
        mov     x1, #STACK_SIZE
        system_call __NR_munmap

.Lgive_receipt:
        ldp     x0, x1, [x19, #RECEIPT_TO] /* and the receipt */
        stlr    x1, [x0]

        /* A handler that is about to run would have made the call fail, and programs count on that. */
        add     x21, x19, #MACHINE_CONTEXT
        ldp     x0, x22, [x19, #RESTARTS] /* and the restarting flags */
        cbz     x0, .Lcome_back
        add     x0, x19, #PENDING
        mov     x1, #SIGNAL_SET_SIZE
        system_call __NR_rt_sigpending
        ldr     x20, [x19, #PENDING]
        ldr     x0, [x19, #OWN_SIGNALS]
        bic     x20, x20, x0
        mov     x23, #0
.Lnext_signal:
        cbz     x20, .Lcome_back
        add     x23, x23, #1
        tst     x20, #1
        lsr     x20, x20, #1
        b.eq    .Lnext_signal
        mov     x0, x23
        mov     x1, #0
        add     x2, x19, #ACTION
        mov     x3, #SIGNAL_SET_SIZE
        system_call __NR_rt_sigaction
        ldp     x0, x1, [x2]
        tst     x1, x22
        ccmp    x0, #SIG_IGN, #0, eq
        b.ls    .Lnext_signal
        mov     x0, #-EINTR
        str     x0, [x21, #SAVED_X(0)]
        ldr     x0, [x21, #SAVED_PC]
        add     x0, x0, #4 /* past the svc */
        str     x0, [x21, #SAVED_PC]
        b       .Lreturn_from_signal

.Lcome_back:
        ldr     x0, [x19, #RESUMES_SLEEP]
        cbnz    x0, .Lresume_sleep
        /* No branch leaves every register as it was, but the kernel can. */
.Lreturn_from_signal:
        add     sp, x19, #REGISTERS
        system_call __NR_rt_sigreturn

        /* That would forget how long a sleep had left. But restart_syscall takes no argument, so x0 is free to branch
         * through; and as any system call, it drops the upper part of SVE's registers. */
.Lresume_sleep:
        add     x1, x19, #OWN_SIGNALS
        bl      .Lset_signal_mask
        mov     sp, x21
        add     x0, sp, #SAVED_FP_STATUS
        ldp     w1, w2, [x0], #SAVED_VECTORS - SAVED_FP_STATUS
        msr     fpsr, x1
        msr     fpcr, x2
        .irp    four, v0.16b-v3.16b, v4.16b-v7.16b, v8.16b-v11.16b, v12.16b-v15.16b
        ld1     {\four}, [x0], #64
        .endr
        .irp    four, v16.16b-v19.16b, v20.16b-v23.16b, v24.16b-v27.16b, v28.16b-v31.16b
        ld1     {\four}, [x0], #64
        .endr
        ldp     x0, x1, [sp, #SAVED_PC] /* and the flags */
        msr     nzcv, x1
.macro load_pairs first, second, rest:vararg
        ldp     x\first, x\second, [sp, #SAVED_X(\first)]
        .ifnb   \rest
        load_pairs \rest
        .endif
.endm
        load_pairs 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16
        load_pairs 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30
        ldr     x8, [sp, #SAVED_SP]
        mov     sp, x8
        mov     x8, #__NR_restart_syscall
        ret     x0

.Lset_signal_mask:
        mov     x0, #SIG_SETMASK
        mov     x2, #0
        mov     x3, #SIGNAL_SET_SIZE
        system_call __NR_rt_sigprocmask
        ret

.Lload_call:
        ldr     x8, [x20]
        ldp     x0, x1, [x20, #ARGUMENT(0)]
        ldp     x2, x3, [x20, #ARGUMENT(2)]
        ldp     x4, x5, [x20, #ARGUMENT(4)]
        ret

errand_transfer:
        add     x20, x19, #CALLS
1:      bl      .Lload_call
        cbz     x8, .Lreturn_from_signal
        svc     #0
        tbnz    x0, #63, .Lreturn_from_signal
        ldp     w1, w2, [x20, #EXPECTS] /* and `skips` */
        cbnz    w2, 2f
        ldr     x2, [x19, #MACHINE_CONTEXT + SAVED_X(0)]
        add     x2, x2, x0
        str     x2, [x19, #MACHINE_CONTEXT + SAVED_X(0)]
2:      add     x20, x20, #CALL_SIZE
        cmp     w0, w1
        b.eq    1b
        b       .Lreturn_from_signal

errand_after_fork:
        bti     c
        mov     w1, #-1
.Lcount_fork: /* leaves the gate in x4 */
        ldr     x4, .Lgate
1:      ldaxr   w0, [x4]
        add     w0, w0, w1
        stlxr   w2, w0, [x4]
        cbnz    w2, 1b
        ret

errand_before_fork:
        bti     c
        mov     x6, x30
        mov     w1, #1
        bl      .Lcount_fork
        mov     x30, x6
        add     x0, x4, #IS_CLOSED
errand_wait:
        bti     c
        mov     x4, x0
        mov     x0, #GATE_NAP_NS
        stp     xzr, x0, [sp, #-16]!
        mov     x3, sp
        mov     x1, #0 /* FUTEX_WAIT */
        mov     x5, #GATE_NAPS
1:      ldar    w2, [x4]
        cbz     w2, 2f
        mov     x0, x4
        system_call __NR_futex
        subs    x5, x5, #1
        b.ne    1b
        str     wzr, [x4]
2:      add     sp, sp, #16
        ret

errand_in_child:
        bti     c
        ldr     x0, .Lgate
        str     xzr, [x0]
        ret

errand_close_gate:
        bti     c
        mov     x1, x0
        mov     x2, #1 << (8 * IS_CLOSED)
1:      ldaxr   x0, [x1]
        cbnz    x0, 2f
        stlxr   w3, x2, [x1]
        cbnz    w3, 1b
2:      ret

errand_open_gate:
        bti     c
        add     x1, x0, #IS_CLOSED
        stlr    wzr, [x1]
        ret
.Lgate:
        .quad   0
errand_code_end:
