/* What every traced call and return passes through: see call_stubs.h. It changes only x16, x17 and the flags. */
#include "core/arch/aarch64/assembly.inc"
#include "core/arch/return_pool.h"
#include "core/layout/call_events.h"

#define SP 31
#define LINK 30

        .hidden call_writer, call_writer_make_room, call_writer_leave_hole
        .hidden call_generation, return_stub_for, calls_note_said

#define SCRATCH 80
#define WAY_ON [sp, 48] /* and then the return address */
#define RETURN_STUB [sp, 64]

.macro  push_scratch
        stp     x0, x1, [sp, -SCRATCH]!
        .cfi_def_cfa_offset SCRATCH
        stp     x2, x3, [sp, 16]
        stp     x4, x5, [sp, 32]
        stp     x17, x30, WAY_ON
        .cfi_offset x30, 56 - SCRATCH
.endm

.macro  pop_scratch
        ldp     x17, x30, WAY_ON
        .cfi_restore x30
        ldp     x4, x5, [sp, 32]
        ldp     x2, x3, [sp, 16]
        ldp     x0, x1, [sp], SCRATCH
        .cfi_def_cfa_offset 0
.endm

.macro  address_of register, symbol
        adrp    \register, \symbol
        add     \register, \register, :lo12:\symbol
.endm

.macro  find_writer register, scratch
        adrp    \scratch, :gottprel:call_writer
        ldr     \scratch, [\scratch, :gottprel_lo12:call_writer]
        mrs     \register, tpidr_el0
        add     \register, \register, \scratch
.endm

.macro  call_carefully function
        address_of x1, \function
        bl      call_keeping_the_rest
.endm

/* Writes the word in x0, with the time. A signal makes the exclusive store fail, so its events can come in between. */
.macro  record label
\label\()_again:
        find_writer x1, x2
        ldp     x2, x3, [x1, CALL_WRITER_CURSOR]
        adrp    x4, call_generation
        ldr     w4, [x4, :lo12:call_generation]
        ldr     w5, [x1, CALL_WRITER_GENERATION]
        cmp     x2, x3
        ccmp    w4, w5, 0, lo
        b.ne    \label\()_slow
        mrs     x5, cntvct_el0
1:      ldxr    x2, [x1]
        add     x3, x2, CALL_EVENT_SIZE
        stxr    w4, x3, [x1]
        cbnz    w4, 1b
        ldr     x3, [x1, CALL_WRITER_EVENTS]
        and     x4, x2, (1 << CALL_RING_BITS) - 1
        and     x2, x2, CALL_LAP_MASK
        add     x3, x3, x4
        orr     x2, x2, x0
        add     x4, x3, 8
        str     x5, [x3]
        stlr    x2, [x4]
        ldr     x4, [x1, CALL_WRITER_NEWEST_HOLE]
        cmp     x3, x4
        b.eq    \label\()_late
\label\()_done:
.endm

.macro  record_slowly label
\label\()_slow:
        call_carefully call_writer_make_room
        tbnz    w1, 0, \label\()_again
        b       \label\()_done
\label\()_late: /* see holes.h */
        call_carefully call_writer_leave_hole
        b       \label\()_again
.endm

.macro  word_of kind
        add     x0, sp, SCRATCH
        lsl     x0, x0, CALL_SP_SHIFT
        .if     \kind
        orr     x0, x0, \kind << CALL_KIND_SHIFT
        .endif
.endm

.macro  word_of_entry kind
        word_of \kind
        ldr     x1, WAY_ON
        ldur    w1, [x1, -4]
        orr     x0, x0, x1
.endm

/* The return address is in the cell of the return stub that x30 points into, signed or not. */
.macro  cfi_return_in_cell
        .cfi_escape DW_CFA_expression, LINK, 18, DW_OP_breg(LINK), 0
        .cfi_escape DW_OP_const8u, -RETURN_STUB_SIZE, 0xff, 0xff, 0xff, 0xff, 0xff, 0, 0, DW_OP_and
        .cfi_escape DW_OP_const4u, 0, 0, 0, RETURN_POOL_SIZE >> 24, DW_OP_plus
.endm

        .section .text.call_entry, "ax", %progbits

/* Calls x1 with x0 as its argument, and gives its result in x1. */
function call_keeping_the_rest
        stp     x29, x30, [sp, -16 - INTEGERS_SIZE]!
        .cfi_def_cfa_offset 16 + INTEGERS_SIZE
        .cfi_offset x29, -16 - INTEGERS_SIZE
        .cfi_offset x30, -8 - INTEGERS_SIZE
        mov     x29, sp
        .cfi_def_cfa_register x29
        bl      a64_push_vectors
        str     x0, [x29, 16]
        move_integers stp, x29, 16
        blr     x1
        mov     x1, x0
        ldr     x0, [x29, 16]
        move_integers ldp, x29, 16
        bl      a64_load_vectors
        mov     sp, x29
        ldp     x29, x30, [sp], 16 + INTEGERS_SIZE
        .cfi_def_cfa sp, 0
        .cfi_restore x29
        .cfi_restore x30
        ret
end call_keeping_the_rest

/* Entered by a jump from a function's stub, with the way on in x17. */
function call_entry
        BTI_C
        push_scratch
        address_of x1, return_index
        adrp    x2, return_pool
        and     x3, x30, RETURN_INDEX_MASK << 2
        add     x1, x1, x3
        add     x4, x2, RETURN_POOL_SIZE >> 1
        add     x4, x4, RETURN_POOL_SIZE >> 1
.Lprobe:
        ldr     w3, [x1], 4
        ldr     x5, [x4, x3]
        cmp     x5, x30
        b.ne    .Lother
        add     x1, x2, x3
.Lhas_stub:
        str     x1, RETURN_STUB
        word_of_entry CALL_ENTER
        record  .Lenter
        .cfi_remember_state
        ldr     x16, RETURN_STUB
        pop_scratch
        mov     x30, x16
        cfi_return_in_cell
        br      x16
        .cfi_restore_state
        record_slowly .Lenter

.Lother:
        cbnz    w3, .Lprobe
        sub     x3, x30, x2
        sub     x4, x4, x2
        cmp     x3, x4
        b.lo    .Lis_tail
        mov     x0, x30
        call_carefully return_stub_for
        cbnz    x1, .Lhas_stub
        word_of_entry CALL_ENTER
        record  .Luntimed
        word_of_entry CALL_EXIT_UNTIMED
        b       .Lrecord_last
.Lis_tail:
        word_of_entry CALL_TAIL
.Lrecord_last:
        record  .Ltail
        .cfi_remember_state
        pop_scratch
        br      x17
        .cfi_restore_state
        record_slowly .Luntimed
        record_slowly .Ltail
end call_entry

/* The child will write with this thread's storage, so the next events must ask who they are. x14 and x15 are free here. */
function call_entry_of_vfork
        BTI_C
        find_writer x14, x15
        mov     w15, EVENTS_AROUND_VFORK
        str     w15, [x14, CALL_WRITER_WARY_EVENTS]
        str     xzr, [x14, CALL_WRITER_LIMIT]
        b       call_entry
end call_entry_of_vfork

.macro  note_context note, place
        ldr     x0, [sp, \place]
        and     x0, x0, -8
        lsl     x0, x0, CALL_SP_SHIFT
        orr     x0, x0, CALL_NOTE << CALL_KIND_SHIFT
        add     x0, x0, \note
        bl      call_record
.endm

/* Coroutines that take turns on one stack differ only in their contexts. */
function call_entry_of_swapcontext
        BTI_C
        push_scratch
        note_context NOTE_CONTEXT_LEFT, 0
        note_context NOTE_CONTEXT_ENTERED, 8
        pop_scratch
        b       call_entry
end call_entry_of_swapcontext

/* Entered by a jump from a return stub, which x30 points into. */
function call_exit
        cfi_return_in_cell
        and     x16, x30, -RETURN_STUB_SIZE
        mov     x17, RETURN_POOL_SIZE
        ldr     x30, [x16, x17]
        .cfi_restore x30
        push_scratch
        word_of CALL_EXIT
        record  .Lexit
        .cfi_remember_state
        pop_scratch
        ret
        .cfi_restore_state
        record_slowly .Lexit
end call_exit

/* void call_record(uint64_t word) */
function call_record
        BTI_C
        push_scratch
        record  .Lplain
        .cfi_remember_state
        pop_scratch
        ret
        .cfi_restore_state
        record_slowly .Lplain
end call_record

/* Entered as call_entry is, for one of -finstrument-functions' hooks. The stub's number is the kind of event. */
function call_said
        BTI_C
        mov     x2, x17
        ldur    w3, [x17, -4]
        mov     x4, sp
        b       calls_note_said
end call_said

/* As on x86-64: see there. x30 points into a stub all the while that the stub runs. */
        .section .bss.return_pool, "aw", %nobits
        .globl  return_pool, return_index
        .hidden return_pool, return_index
        .p2align 16
return_pool:
        /* The stub of signal handlers. libgcc looks for the signal frame at the CFA, so that must be exact. */
        .cfi_startproc simple
        .cfi_def_cfa sp, 0
        cfi_return_in_cell
        .zero   2 * RETURN_STUB_SIZE
        .cfi_endproc
        .cfi_startproc simple
        .cfi_def_cfa sp, 4
        .cfi_escape DW_CFA_val_expression, SP, 2, DW_OP_lit(4), DW_OP_minus
        cfi_return_in_cell
        .zero   RETURN_POOL_SIZE - 2 * RETURN_STUB_SIZE
        .cfi_endproc
        .zero   RETURN_POOL_SIZE
return_index:
        .zero   4 * (RETURN_INDEX_MASK + 1) + 4096
