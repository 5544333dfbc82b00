/* See relay.h. It changes only x16, x17 and the flags, as a linker's veneer may. */
#include "core/arch/aarch64/assembly.inc"

/* From the frame pointer. */
#define CALL 16 /* struct relay_call */
#define TARGET (CALL + 24)
#define HAS_FRAME (CALL + 32)
#define IS_MARKED (CALL + 36)
#define STACK_SIZE (CALL + 40)
#define KEPT_RESULTS (CALL + 44)
#define INTEGERS (CALL + 48)
#define VECTORS_AT (INTEGERS + INTEGERS_SIZE - 8) /* in the place of x17 */
#define FRAME_SIZE (INTEGERS + INTEGERS_SIZE)

.macro  load_all
        ldp     x0, x1, [x29, INTEGERS]
        move_integers ldp, x29, INTEGERS
        bl      a64_load_vectors
.endm

.macro  leave_relay
        mov     sp, x29
        ldp     x29, x30, [sp], FRAME_SIZE
        .cfi_def_cfa sp, 0
        .cfi_restore x29
        .cfi_restore x30
.endm

        .text
        .globl  relay_marked_return
        .hidden relay_marked_return
/* Entered by a jump, with the relay in x17. */
function relay_entry
        BTI_C
        stp     x29, x30, [sp, -FRAME_SIZE]!
        .cfi_def_cfa_offset FRAME_SIZE
        .cfi_offset x29, -FRAME_SIZE
        .cfi_offset x30, -FRAME_SIZE + 8
        mov     x29, sp
        .cfi_def_cfa_register x29
        stp     x0, x1, [x29, INTEGERS]
        move_integers stp, x29, INTEGERS
        mov     x0, x17
        add     x1, x29, FRAME_SIZE
        ldr     x2, [x29]
        stp     x30, x1, [x29, CALL]
        str     x2, [x29, CALL + 16]
        stp     xzr, xzr, [x29, HAS_FRAME]
        bl      a64_push_vectors
        str     x17, [x29, VECTORS_AT]

        add     x1, x29, CALL
        ldr     x2, [x0]
        blr     x2
        ldr     w0, [x29, HAS_FRAME]
        cbnz    w0, 1f

        ldr     x0, [x29, CALL]
        str     x0, [x29, 8]
        load_all
        ldr     x16, [x29, TARGET]
        .cfi_remember_state
        leave_relay
        br      x16
        .cfi_restore_state

1:      ldr     w0, [x29, STACK_SIZE]
        add     x1, x0, 15
        and     x1, x1, -16
        sub     sp, sp, x1
        add     x1, x29, FRAME_SIZE
        b       3f
2:      ldr     x2, [x1, x0]
        str     x2, [sp, x0]
3:      subs    x0, x0, 8
        b.pl    2b
        load_all
        ldr     x16, [x29, TARGET]
        ldr     w17, [x29, IS_MARKED]
        cbnz    w17, 4f
        blr     x16
        b       relay_marked_return
4:      blr     x16
relay_marked_return:
        /* The results take the place of what was saved. */
        ldrh    w15, [x29, KEPT_RESULTS]
        mvn     w15, w15
        tbz     w15, 0, 5f
        str     x0, [x29, INTEGERS]
5:      tbz     w15, 1, 6f
        str     x1, [x29, INTEGERS + 8]
6:      ldr     x17, [x29, VECTORS_AT]
        bl      a64_save_results
        load_all
        leave_relay
        ret
end relay_entry
