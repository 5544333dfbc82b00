/* For functions whose first instructions are each awkward in one way. All are int (int), and those that can be hooked
 * give 7 for 0. hook_test.c declares them. */
        .section .note.GNU-stack, "", %progbits

.macro function name
        .globl  \name
        .type   \name, %function
        .p2align 6, TRAP_BYTE
\name:  .cfi_startproc
.endm
.macro end name
        .cfi_endproc
        .size   \name, . - \name
.endm

.macro list name, functions:vararg
        .data
        .globl  \name
        .p2align 3
\name:  .quad   \functions, 0
.endm
.macro text name, value
        .data
        .globl  \name
\name:  .asciz  "\value"
.endm
