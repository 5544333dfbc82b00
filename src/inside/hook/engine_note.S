/* Lets other copies of the hook engine find this one, with no exported symbol: a note that holds the distance to it. */
#include "core/arch/assembly.inc"

        .section .note.grapnel, "a", %note
        .p2align 2
        .long   8       /* the name's size */
        .long   4       /* the content's size */
        .long   1       /* NOTE_OF_ENGINE */
        .asciz  "grapnel"
        .hidden own_engine
        .long   own_engine - .
