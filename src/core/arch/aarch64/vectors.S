/* See vectors.h. An area begins with the predicates, which take the room of two vectors. Below it lie its
 * mode and the floating-point status, which a change of mode resets. */
#include "core/arch/aarch64/assembly.inc"
#include "core/arch/aarch64/vectors.h"

        .arch_extension sve
        .hidden a64_has_sve, a64_has_sme

#define FIRST_16 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define ALL_32 FIRST_16, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31

#define MODE [x17, -16]
#define STATUS [x17, -8]
#define STREAMING_BIT 1
#define SVCR S3_3_C4_C2_2
#define SMSTART_SM .inst 0xd503437f
#define SMSTOP_SM .inst 0xd503427f

.macro  load_flag name
        adrp    x16, \name
        ldrb    w16, [x16, :lo12:\name]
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
        load_flag a64_has_sme
        cbz     w16, 1f
        mrs     x16, SVCR
        ubfiz   x16, x16, STREAMING_BIT, 1
        cbnz    x16, 2f
1:      load_flag a64_has_sve
        cbnz    w16, 2f
        sub     sp, sp, 32 * 16
        mov     x17, sp
        move_fixed str
        b       3f
2:      addvl   sp, sp, -32
        addvl   sp, sp, -2
        mov     x17, sp
        move_scalable str
3:      str     x16, [sp, -16]!
        tbz     x16, STREAMING_BIT, 4f
        mrs     x16, fpsr
        str     x16, STATUS
        SMSTOP_SM
4:      ret
end a64_push_vectors

function a64_load_vectors
        ldr     x16, MODE
        cbz     x16, 2f
        tbz     x16, STREAMING_BIT, 1f
        SMSTART_SM
        ldr     x16, STATUS
        msr     fpsr, x16
1:      move_scalable ldr
        ret
2:      move_fixed ldr
        ret
end a64_load_vectors

function a64_save_results
        ldr     x16, MODE
        cbz     x16, 2f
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
