/* What each file of AArch64 assembly begins with. */
#include "core/arch/assembly.inc"

#define BTI_C hint 34

/* `operation` is ldp or stp, of x2 to x15 and x18, which lie at eight times their numbers, but for the last. */
.macro  move_integers operation, base, at
        \operation x2, x3, [\base, \at + 16]
        \operation x4, x5, [\base, \at + 32]
        \operation x6, x7, [\base, \at + 48]
        \operation x8, x9, [\base, \at + 64]
        \operation x10, x11, [\base, \at + 80]
        \operation x12, x13, [\base, \at + 96]
        \operation x14, x15, [\base, \at + 112]
        \operation x18, x17, [\base, \at + 128]
.endm
#define INTEGERS_SIZE 144
