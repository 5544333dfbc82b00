/* The keepers are assembled for the target by the compiler that loads the plugin, so they are here as text. */
    .section .rodata
    .irp cpu, x86_64, aarch64, riscv64
    .globl keeper_\cpu
    .hidden keeper_\cpu
keeper_\cpu:
    .incbin "keeper_\cpu\().s"
    .byte 0
    .endr

    .section .note.GNU-stack, "", %progbits
