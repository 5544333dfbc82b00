/* The code of an errand. Here it is data: it runs as a copy in another process, with %rbx at the struct errand. */
#include "core/arch/errand_layout.h"

#define STACK_TOP 56 /* the end of the scratch words */
#define SAVED_RAX REGISTERS
#define SAVED_RIP (REGISTERS + 16 * 8)
#define VECTOR_ROOM 0x4000
#define VECTOR_STATE 0x800e7 /* x87, SSE, AVX, AVX-512 and APX: what libc may change */
#define RED_ZONE 128

/* Short, since the copy must fit the end of a page. */
.macro system_call number
        mov     $\number, %eax
        syscall
.endm

        .section .rodata.errand_code, "a", @progbits
        .irp    name, code, transfer, wait, before_fork, after_fork, in_child, close_gate, open_gate, code_end
        .globl  errand_\name
        .hidden errand_\name
        .endr
errand_code:
        cld
        lea     BLOCKED_SIGNALS(%rbx), %rsi
        call    .Lset_signal_mask

        xor     %edi, %edi
        mov     $STACK_SIZE, %esi
        mov     $READ_WRITE, %edx
        mov     $PRIVATE_ANONYMOUS, %r10d
        or      $-1, %r8
        xor     %r9d, %r9d
        system_call __NR_mmap
        test    %rax, %rax
        js      .Lgive_receipt
        lea     STACK_SIZE - VECTOR_ROOM(%rax), %rsp
        mov     $VECTOR_STATE, %eax
        xor     %edx, %edx
        xsave64 (%rsp)
        call    *ERRNO_LOCATION(%rbx)
        mov     %rax, %r13
        mov     (%rax), %r14d
        /* The program may still hold the string, which the next dlopen would free. */
        add     DLERROR_OFFSET(%rbx), %rax
        mov     %rax, %r12
        mov     (%rax), %r15
        andq    $0, (%rax)

        lea     CALLS(%rbx), %rbp
.Lcall:
        call    .Lload_arguments
        xor     %eax, %eax
        call    *(%rbp)
        mov     $RESULT_PLACES, %edx
2:      mov     RESULT_TO - 8(%rbp, %rdx, 8), %rcx
        jrcxz   3f
        mov     %rax, (%rcx)
3:      dec     %edx
        jnz     2b
        cmp     EXPECTS(%rbp), %eax
        je      4f
        imul    $CALL_SIZE, SKIPS(%rbp), %eax
        add     %rax, %rbp
4:      add     $CALL_SIZE, %rbp
        cmpq    $0, (%rbp)
        jne     .Lcall

        mov     %r14d, (%r13)
        mov     %r15, (%r12)
        mov     $VECTOR_STATE, %eax
        xor     %edx, %edx
        xrstor64 (%rsp)
        lea     VECTOR_ROOM - STACK_SIZE(%rsp), %rdi
        lea     STACK_TOP(%rbx), %rsp
        mov     $STACK_SIZE, %esi
        system_call __NR_munmap

.Lgive_receipt:
        mov     RECEIPT_TO(%rbx), %rcx
        mov     RECEIPT(%rbx), %rax
        mov     %rax, (%rcx)

        /* A handler that is about to run would have made the call fail, and programs count on that. */
        cmpb    $0, RESTARTS(%rbx)
        je      .Lcome_back
        lea     PENDING(%rbx), %rdi
        mov     $SIGNAL_SET_SIZE, %esi
        system_call __NR_rt_sigpending
        mov     OWN_SIGNALS(%rbx), %rbp
        not     %rbp
        and     PENDING(%rbx), %rbp
.Lnext_signal:
        bsf     %rbp, %rdi
        jz      .Lcome_back
        btr     %rdi, %rbp
        inc     %edi
        xor     %esi, %esi
        lea     ACTION(%rbx), %rdx
        mov     $SIGNAL_SET_SIZE, %r10d
        system_call __NR_rt_sigaction
        cmpq    $SIG_IGN, (%rdx)
        jbe     .Lnext_signal
        mov     8(%rdx), %eax
        test    %eax, RESTARTING_FLAGS(%rbx)
        jnz     .Lnext_signal
        movq    $-EINTR, SAVED_RAX(%rbx)
        addq    $2, SAVED_RIP(%rbx) /* past the syscall instruction */

.Lcome_back:
        lea     OWN_SIGNALS(%rbx), %rsi
        call    .Lset_signal_mask
.Lrestore:
        lea     REGISTERS(%rbx), %rsp
        .irp    name, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
        pop     %\name
        .endr
        popfq
        ret     $RED_ZONE

.Lset_signal_mask:
        mov     $SIG_SETMASK, %edi
        xor     %edx, %edx
        mov     $SIGNAL_SET_SIZE, %r10d
        system_call __NR_rt_sigprocmask
        ret

.Lload_arguments:
        mov     ARGUMENT(0)(%rbp), %rdi
        mov     ARGUMENT(1)(%rbp), %rsi
        mov     ARGUMENT(2)(%rbp), %rdx
        mov     ARGUMENT(3)(%rbp), %rcx
        mov     ARGUMENT(4)(%rbp), %r8
        mov     ARGUMENT(5)(%rbp), %r9
        ret

errand_transfer:
        lea     CALLS(%rbx), %rbp
1:      mov     (%rbp), %eax
        test    %eax, %eax
        jz      .Lrestore
        call    .Lload_arguments
        mov     %rcx, %r10
        syscall
        test    %rax, %rax
        js      .Lrestore
        cmpb    $0, SKIPS(%rbp)
        jne     2f
        add     %rax, SAVED_RAX(%rbx)
2:      add     $CALL_SIZE, %rbp
        cmp     EXPECTS - CALL_SIZE(%rbp), %eax
        je      1b
        jmp     .Lrestore

errand_before_fork:
        mov     .Lgate(%rip), %rdi
        lock incl (%rdi)
        add     $IS_CLOSED, %rdi
errand_wait:
        push    $GATE_NAP_NS
        push    $0
        mov     %rsp, %r10
        xor     %esi, %esi /* FUTEX_WAIT */
        mov     $GATE_NAPS, %r8d
1:      mov     (%rdi), %edx
        test    %edx, %edx
        jz      2f
        system_call __NR_futex
        dec     %r8d
        jnz     1b
        mov     %esi, (%rdi)
2:      pop     %rax
        pop     %rax
        ret

errand_after_fork:
        mov     .Lgate(%rip), %rdi
        lock decl (%rdi)
        ret

errand_in_child:
        mov     .Lgate(%rip), %rdi
        andq    $0, (%rdi)
        ret

errand_close_gate:
        xor     %eax, %eax
        movabs  $1 << (8 * IS_CLOSED), %rdx
        lock cmpxchg %rdx, (%rdi)
        ret

errand_open_gate:
        andl    $0, IS_CLOSED(%rdi)
        mov     %rdi, %rax
        ret
.Lgate:
        .quad   0
errand_code_end:

        .section .note.GNU-stack, "", @progbits
