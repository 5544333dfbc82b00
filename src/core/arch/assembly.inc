/* What every file of assembly begins with. Without these notes, a program that links it would lose the protections: its
 * stack is not executable, and each function that can be called through a pointer has a landing pad. */
        .pushsection .note.GNU-stack, "", %progbits
        .popsection

#ifdef __x86_64__
#include <cet.h>
#else
        .pushsection .note.gnu.property, "a", %note
        .p2align 3
        .long   4, 16, 5 /* NT_GNU_PROPERTY_TYPE_0 */
        .asciz  "GNU"
        .long   0xc0000000, 4, 3, 0 /* BTI and pointer authentication */
        .popsection
#endif

/* For rules that the assembler has no directive for. */
#define DW_CFA_def_cfa_expression 0x0f
#define DW_CFA_expression 0x10
#define DW_CFA_val_expression 0x16
#define DW_OP_const1s 0x09
#define DW_OP_const4u 0x0c
#define DW_OP_const8u 0x0e
#define DW_OP_and 0x1a
#define DW_OP_minus 0x1c
#define DW_OP_plus 0x22
#define DW_OP_shl 0x24
#define DW_OP_ge 0x2a
#define DW_OP_lit(number) (0x30 + (number))
#define DW_OP_breg(number) (0x70 + (number))

.macro  function name
        .globl  \name
        .hidden \name
        .type   \name, %function
        .p2align 5
\name:
        .cfi_startproc
.endm

.macro  end name
        .cfi_endproc
        .size   \name, . - \name
.endm

/* Lets `symbol` be found with no export: a note of grapnel's that holds the distance to it. */
.macro  note_of symbol, type
        .section .note.grapnel, "a", %note
        .p2align 2
        .long   8       /* the name's size */
        .long   4       /* the content's size */
        .long   \type
        .asciz  "grapnel"
        .hidden \symbol
        .long   \symbol - .
.endm
