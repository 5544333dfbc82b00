/* Lets a command find the desk, with no exported symbol: a note that holds the distance to it. */
#include "core/arch/assembly.inc"

        .section .note.grapnel, "a", %note
        .p2align 2
        .long   8       /* the name's size */
        .long   4       /* the content's size */
        .long   2       /* NOTE_OF_DESK */
        .asciz  "grapnel"
        .hidden agent_desk
        .long   agent_desk - .
