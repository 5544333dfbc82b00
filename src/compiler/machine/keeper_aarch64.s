/* Calls a record's callee with its six arguments, and keeps every register but x0, which holds the record, and x16,
 * x17 and x30, which the site has saved. has_0: there are vector registers. has_1: they are SVE's. */
    stp x29, x30, [sp, #-160]!
    .cfi_def_cfa_offset 160
    .cfi_offset x29, -160
    .cfi_offset x30, -152
    mov x29, sp
    .cfi_def_cfa_register x29
    .irp n, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    str x\n, [sp, #8 + 8 * \n]
    .endr
    mrs x1, nzcv
    stp x18, x1, [sp, #136]

    .if has_0
    mrs x1, fpsr
    str x1, [sp, #152]
    .endif
    .if has_1
    addvl sp, sp, #-32
    addvl sp, sp, #-3
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    str p\n, [sp, #\n, mul vl]
    .endr
    rdffr p0.b
    str p0, [sp, #16, mul vl]
    .elseif has_0
    sub sp, sp, #512
    .endif
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
    .if has_1
    str z\n, [sp, #3 + \n, mul vl]
    .elseif has_0
    str q\n, [sp, #16 * \n]
    .endif
    .endr

    ldp x4, x5, [x0, #40]
    ldp x2, x3, [x0, #24]
    ldr x16, [x0]
    ldp x0, x1, [x0, #8]
    blr x16

    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
    .if has_1
    ldr z\n, [sp, #3 + \n, mul vl]
    .elseif has_0
    ldr q\n, [sp, #16 * \n]
    .endif
    .endr
    .if has_1
    ldr p0, [sp, #16, mul vl]
    wrffr p0.b
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    ldr p\n, [sp, #\n, mul vl]
    .endr
    .endif
    mov sp, x29
    .if has_0
    ldr x1, [sp, #152]
    msr fpsr, x1
    .endif

    ldp x18, x1, [sp, #136]
    msr nzcv, x1
    .irp n, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    ldr x\n, [sp, #8 + 8 * \n]
    .endr
    ldp x29, x30, [sp], #160
    .cfi_def_cfa sp, 0
    .cfi_restore x29
    .cfi_restore x30
    ret
