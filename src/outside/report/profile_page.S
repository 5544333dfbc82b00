/* profile_page.html, as a string. */
#include "core/arch/assembly.inc"

        .section .rodata.profile_page, "a", %progbits
        .globl  profile_page
        .hidden profile_page
profile_page:
        .incbin "outside/report/profile_page.html"
        .byte   0
