/* What C cannot say on x86-64. */
#include "core/arch/assembly.inc"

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

/* long valgrind_request(const long request[6]). The rotations add up to nothing, and valgrind knows them. */
        .globl  valgrind_request
        .hidden valgrind_request
        .type   valgrind_request, @function
valgrind_request:
        .cfi_startproc
        _CET_ENDBR
        mov     %rdi, %rax
        xor     %edx, %edx
        rol     $3, %rdi
        rol     $13, %rdi
        rol     $61, %rdi
        rol     $51, %rdi
        xchg    %rbx, %rbx
        mov     %rdx, %rax
        ret
        .cfi_endproc
        .size   valgrind_request, . - valgrind_request

        .globl  grapnel_backtrace
        .type   grapnel_backtrace, @function
        .p2align 4
grapnel_backtrace:
        .cfi_startproc
        _CET_ENDBR
        xor     %ecx, %ecx
        jmp     .Lfrom_caller
        .cfi_endproc
        .size   grapnel_backtrace, . - grapnel_backtrace

/* With no context, passes the caller's registers to backtrace_from_call(addresses, capacity, registers, end, pc, sp). */
        .globl  grapnel_backtrace_from
        .type   grapnel_backtrace_from, @function
        .p2align 4
grapnel_backtrace_from:
        .cfi_startproc
        _CET_ENDBR
        test    %rdx, %rdx
        jnz     backtrace_from_context
.Lfrom_caller:
        mov     (%rsp), %r8
        lea     8(%rsp), %r9
        sub     $FRAME_SIZE, %rsp
        .cfi_adjust_cfa_offset FRAME_SIZE
        mov     %r8, PC(%rsp)
        mov     %rbx, VALUE(3)(%rsp)
        mov     %rbp, VALUE(6)(%rsp)
        mov     %r9, VALUE(7)(%rsp)
        mov     %r12, VALUE(12)(%rsp)
        mov     %r13, VALUE(13)(%rsp)
        mov     %r14, VALUE(14)(%rsp)
        mov     %r15, VALUE(15)(%rsp)
        mov     %rsp, %rdx
        call    backtrace_from_call
        add     $FRAME_SIZE, %rsp
        .cfi_adjust_cfa_offset -FRAME_SIZE
        ret
        .cfi_endproc
        .size   grapnel_backtrace_from, . - grapnel_backtrace_from
