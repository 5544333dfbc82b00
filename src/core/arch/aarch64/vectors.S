/* See vectors.h. An area begins with the predicates, which take the room of two vectors. */
#include "core/arch/aarch64/assembly.inc"
#include "core/arch/aarch64/vectors.h"

        .arch_extension sve
        .hidden a64_has_sve

#define FIRST_16 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define ALL_32 FIRST_16, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31

.macro  unless_sve label
        adrp    x16, a64_has_sve
        ldrb    w16, [x16, :lo12:a64_has_sve]
        cbz     w16, \label
.endm

.macro  move_scalable operation
        .irp    number, FIRST_16
        \operation p\number, [x17, \number, mul vl]
        .endr
        .irp    number, ALL_32
        \operation z\number, [x17, 2 + \number, mul vl]
        .endr
.endm

.macro  move_fixed operation
        .irp    number, ALL_32
        \operation q\number, [x17, 16 * \number]
        .endr
.endm

        .text
/* Its caller is unwound by its frame pointer, so the stack pointer may move. */
function a64_push_vectors
        unless_sve 1f
        addvl   sp, sp, -32
        addvl   sp, sp, -2
        mov     x17, sp
        move_scalable str
        ret
1:      sub     sp, sp, 32 * 16
        mov     x17, sp
        move_fixed str
        ret
end a64_push_vectors

function a64_load_vectors
        unless_sve 1f
        move_scalable ldr
        ret
1:      move_fixed ldr
        ret
end a64_load_vectors

function a64_save_results
        unless_sve 2f
        .irp    number, 0, 1, 2, 3, 4, 5, 6, 7
        tbz     w15, A64_FIRST_VECTOR_RESULT + \number, 1f
        str     z\number, [x17, 2 + \number, mul vl]
1:
        .endr
        tbz     w15, A64_PREDICATE_RESULTS, 1f
        .irp    number, 0, 1, 2, 3
        str     p\number, [x17, \number, mul vl]
        .endr
1:      ret
2:
        .irp    number, 0, 1, 2, 3, 4, 5, 6, 7
        tbz     w15, A64_FIRST_VECTOR_RESULT + \number, 1f
        str     q\number, [x17, 16 * \number]
1:
        .endr
        ret
end a64_save_results
