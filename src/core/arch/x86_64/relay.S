/* See relay.h. Everything is addressed from the frame pointer, since the caller's stack may not be aligned. */
#include "core/arch/assembly.inc"

#define RELAY 8
#define RETURN_ADDRESS 16
#define ARGUMENTS 24

#define CALL (-48) /* struct relay_call */
#define TARGET (CALL + 24)
#define HAS_FRAME (CALL + 32)
#define IS_MARKED (CALL + 36)
#define STACK_SIZE (CALL + 40)
#define KEPT_RESULTS (CALL + 44)
#define KEEPS_WIDE (CALL + 46)
#define INTEGERS (CALL - 10 * 8)
#define WIDE_AREA (INTEGERS + 9 * 8)
#define VECTORS (INTEGERS - 16 * 16)

/* xsave's parts for ymm's upper halves and for all of AVX-512, and their place in its area. */
#define WIDE_PARTS 0xe4
#define WIDE_HEADER 512
#define WIDE_SIZE 2688
#define WIDE_RESULTS 64 /* a piece of the area that those parts do not use */

.macro  for_others integer, vector
        \integer rcx, 2
        \integer rsi, 3
        \integer rdi, 4
        \integer r8, 5
        \integer r9, 6
        \integer r10, 7
        \integer r11, 8
        .irp    number, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
        \vector \number
        .endr
.endm

.macro  for_all integer, vector
        \integer rax, 0
        \integer rdx, 1
        \vector 0
        \vector 1
        for_others \integer, \vector
.endm

.macro  save_integer name, index
        mov     %\name, INTEGERS + 8 * \index(%rbp)
.endm
.macro  load_integer name, index
        mov     INTEGERS + 8 * \index(%rbp), %\name
.endm
.macro  save_vector number
        movups  %xmm\number, VECTORS + 16 * \number(%rbp)
.endm
.macro  load_vector number
        movups  VECTORS + 16 * \number(%rbp), %xmm\number
.endm

.macro  load_if_kept bit, load:vararg
        testl   $1 << \bit, KEPT_RESULTS(%rbp)
        jz      9f
        \load
9:
.endm

.macro  leave_relay
        leave
        .cfi_def_cfa %rsp, 16
        .cfi_restore %rbp
        add     $8, %rsp
        .cfi_def_cfa_offset 8
.endm

        .text
/* Entered by a jump, with the relay pushed below the return address. */
        .globl  relay_entry, relay_marked_return
        .hidden relay_entry, relay_marked_return
        .type   relay_entry, @function
        .p2align 4
relay_entry:
        .cfi_startproc
        .cfi_def_cfa_offset 16
        _CET_ENDBR
        push    %rbp
        .cfi_def_cfa_offset 24
        .cfi_offset %rbp, -24
        mov     %rsp, %rbp
        .cfi_def_cfa_register %rbp
        add     $VECTORS, %rsp
        and     $-16, %rsp
        for_all save_integer, save_vector

        mov     RETURN_ADDRESS(%rbp), %rax
        lea     ARGUMENTS(%rbp), %rcx
        mov     (%rbp), %rdx
        mov     %rax, CALL(%rbp)
        mov     %rcx, CALL + 8(%rbp)
        mov     %rdx, CALL + 16(%rbp)
        movq    $0, HAS_FRAME(%rbp)
        movq    $0, STACK_SIZE(%rbp)
        mov     RELAY(%rbp), %rdi
        lea     CALL(%rbp), %rsi
        call    *(%rdi)
        cmpl    $0, HAS_FRAME(%rbp)
        jne     1f

        mov     TARGET(%rbp), %rax
        mov     %rax, RELAY(%rbp)
        mov     CALL(%rbp), %rax
        mov     %rax, RETURN_ADDRESS(%rbp)
        for_all load_integer, load_vector
        .cfi_remember_state
        leave_relay
        jmp     *-8(%rsp)
        .cfi_restore_state

1:      cmpw    $0, KEEPS_WIDE(%rbp)
        je      5f
        sub     $WIDE_SIZE, %rsp
        and     $-64, %rsp
        mov     %rsp, WIDE_AREA(%rbp)
        xor     %edx, %edx
        .irp    word, 0, 1, 2, 3, 4, 5, 6, 7
        mov     %rdx, WIDE_HEADER + 8 * \word(%rsp)
        .endr
        mov     $WIDE_PARTS, %eax
        xsave64 (%rsp)
5:      mov     STACK_SIZE(%rbp), %ecx
        sub     %rcx, %rsp
        and     $-64, %rsp
        jmp     3f
2:      mov     ARGUMENTS(%rbp, %rcx), %rax
        mov     %rax, (%rsp, %rcx)
3:      sub     $8, %rcx
        jns     2b
        for_all load_integer, load_vector
        cmpl    $0, IS_MARKED(%rbp)
        jne     4f
        call    *TARGET(%rbp)
        jmp     relay_marked_return
4:      call    *TARGET(%rbp)
relay_marked_return:
        cmpw    $0, KEEPS_WIDE(%rbp)
        je      6f
        mov     WIDE_AREA(%rbp), %rcx
        mov     %rax, %rsi
        mov     %rdx, %rdi
        vmovups %ymm0, WIDE_RESULTS(%rcx)
        xor     %edx, %edx
        mov     $WIDE_PARTS, %eax
        xrstor64 (%rcx)
        mov     %rsi, %rax
        mov     %rdi, %rdx
        testl   $1 << 2, KEPT_RESULTS(%rbp)
        jnz     6f
        vmovups WIDE_RESULTS(%rcx), %ymm0
6:
        load_if_kept 0, load_integer rax, 0
        load_if_kept 1, load_integer rdx, 1
        load_if_kept 2, load_vector 0
        load_if_kept 3, load_vector 1
        for_others load_integer, load_vector
        leave_relay
        ret
        .cfi_endproc
        .size   relay_entry, . - relay_entry
