/* Calls a record's callee with its six arguments, and keeps every register but %rdi, which holds the record.
 * has_0: the code may use AVX, and so whatever else xsave covers but AMX's tiles. */
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    pushfq
    push %r11
    .cfi_offset %r11, -32 /* a stack probe's frame is based on it */
    .irp r, rax, rcx, rdx, rsi, r8, r9, r10
    push %\r
    .endr
    cld
    and $-64, %rsp

    .if has_0
    sub $2688, %rsp /* where the last of these parts ends: x87, SSE, AVX, AVX-512's three, APX */
    .irp at, 512, 520, 528, 536, 544, 552, 560, 568
    movq $0, \at(%rsp) /* the header, of which xsave writes only some bits */
    .endr
    mov $0x800e7, %eax
    xor %edx, %edx
    xsave64 (%rsp)
    vzeroupper
    .else
    sub $512, %rsp
    fxsave64 (%rsp)
    .endif
    emms /* a callee expects an empty x87 stack */

    mov (%rdi), %r11
    mov 16(%rdi), %rsi
    mov 24(%rdi), %rdx
    mov 32(%rdi), %rcx
    mov 40(%rdi), %r8
    mov 48(%rdi), %r9
    mov 8(%rdi), %rdi
    xor %eax, %eax /* for a variadic callee */
    call *%r11

    .if has_0
    mov $0x800e7, %eax
    xor %edx, %edx
    xrstor64 (%rsp)
    .else
    fxrstor64 (%rsp)
    .endif
    lea -72(%rbp), %rsp
    .irp r, r10, r9, r8, rsi, rdx, rcx, rax, r11
    pop %\r
    .endr
    popfq
    pop %rbp
    .cfi_def_cfa %rsp, 8
    ret
