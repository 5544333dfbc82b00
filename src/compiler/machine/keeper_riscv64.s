/* Calls a record's callee with its six arguments, and keeps every register but a0, which holds the record, and ra,
 * which the site has saved. has_0: there are float registers. has_1: they hold doubles. has_2, or has_3 in LLVM 14:
 * there are vectors. Register xN has the word at 8 * N, and fN that at 256 + 8 * N. Control registers take the words of
 * x18 to x21. */
    addi sp, sp, -512
    .cfi_def_cfa_offset 512
    .irp n, 1, 5, 6, 7, 8, 11, 12, 13, 14, 15, 16, 17, 28, 29, 30, 31
    sd x\n, 8 * \n(sp)
    .endr
    .cfi_offset ra, -504
    .cfi_offset s0, -448
    mv s0, sp
    .cfi_def_cfa_register s0

    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
    .if has_1
    fsd f\n, 256 + 8 * \n(sp)
    .elseif has_0
    fsw f\n, 256 + 8 * \n(sp)
    .endif
    .endr
    .if has_0
    frcsr t0
    sd t0, 144(sp)
    .endif
    .if has_2 || has_3
    csrr t0, vl
    csrr t1, vtype
    csrr t2, vcsr
    sd t0, 152(sp)
    sd t1, 160(sp)
    sd t2, 168(sp)
    /* t0: the bytes in eight registers. */
    vsetvli t0, zero, e8, m8, ta, ma
    .irp n, 0, 8, 16, 24
    sub sp, sp, t0
    vs8r.v v\n, (sp)
    .endr
    .endif
    andi sp, sp, -16

    ld t1, 0(a0)
    ld a1, 16(a0)
    ld a2, 24(a0)
    ld a3, 32(a0)
    ld a4, 40(a0)
    ld a5, 48(a0)
    ld a0, 8(a0)
    jalr t1

    .if has_2 || has_3
    vsetvli t0, zero, e8, m8, ta, ma
    mv t1, s0
    .irp n, 0, 8, 16, 24
    sub t1, t1, t0
    vl8r.v v\n, (t1)
    .endr
    ld t0, 152(s0)
    ld t1, 160(s0)
    ld t2, 168(s0)
    vsetvl zero, t0, t1
    csrw vcsr, t2
    .endif
    mv sp, s0
    .cfi_def_cfa_register sp
    .if has_0
    ld t0, 144(sp)
    fscsr t0
    .endif
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
    .if has_1
    fld f\n, 256 + 8 * \n(sp)
    .elseif has_0
    flw f\n, 256 + 8 * \n(sp)
    .endif
    .endr

    .irp n, 1, 5, 6, 7, 8, 11, 12, 13, 14, 15, 16, 17, 28, 29, 30, 31
    ld x\n, 8 * \n(sp)
    .endr
    .cfi_restore ra
    .cfi_restore s0
    addi sp, sp, 512
    .cfi_def_cfa_offset 0
    ret
