/* What C cannot say on x86-64. */
#include <cet.h>

/* Offsets in struct registers, and its size. */
#define PC 0
#define VALUE(number) (16 + 8 * (number))
#define REGISTERS_SIZE VALUE(32)
#define FRAME_SIZE (REGISTERS_SIZE + 8)

        .text

/* long system_call(a, b, c, d, e, f, number) */
        .globl  system_call
        .hidden system_call
        .type   system_call, @function
        .p2align 4
system_call:
        .cfi_startproc
        _CET_ENDBR
        mov     %rcx, %r10
        mov     8(%rsp), %rax
        syscall
        ret
        .cfi_endproc
        .size   system_call, . - system_call

/* Passes the caller's registers to backtrace_from(addresses, capacity, registers). */
        .globl  grapnel_backtrace
        .type   grapnel_backtrace, @function
        .p2align 4
grapnel_backtrace:
        .cfi_startproc
        _CET_ENDBR
        mov     (%rsp), %rax
        lea     8(%rsp), %rcx
        sub     $FRAME_SIZE, %rsp
        .cfi_adjust_cfa_offset FRAME_SIZE
        mov     %rax, PC(%rsp)
        mov     %rbx, VALUE(3)(%rsp)
        mov     %rbp, VALUE(6)(%rsp)
        mov     %rcx, VALUE(7)(%rsp)
        mov     %r12, VALUE(12)(%rsp)
        mov     %r13, VALUE(13)(%rsp)
        mov     %r14, VALUE(14)(%rsp)
        mov     %r15, VALUE(15)(%rsp)
        mov     %rsp, %rdx
        call    backtrace_from
        add     $FRAME_SIZE, %rsp
        .cfi_adjust_cfa_offset -FRAME_SIZE
        ret
        .cfi_endproc
        .size   grapnel_backtrace, . - grapnel_backtrace

        .section .note.GNU-stack, "", @progbits
