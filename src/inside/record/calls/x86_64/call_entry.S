/* What every traced call and return passes through: see call_stubs.h. It keeps every register but the flags. */
#include "core/arch/assembly.inc"
#include "core/arch/return_pool.h"
#include "core/layout/call_events.h"

#define SP 7
#define PC 16

        .hidden call_writer, call_writer_make_room, call_writer_leave_hole
        .hidden call_generation, return_stub_for, calls_note_said

.macro  push_scratch
        .irp    name, rax, rcx, rdx, rsi, rdi
        push    %\name
        .cfi_adjust_cfa_offset 8
        .endr
.endm

.macro  pop_scratch
        .irp    name, rdi, rsi, rdx, rcx, rax
        pop     %\name
        .cfi_adjust_cfa_offset -8
        .endr
.endm
#define SCRATCH 40

/* Writes the word in rsi, with the time. One instruction takes the place, so a signal's events can come in between. */
.macro  record label
\label\()_again:
        mov     call_writer@gottpoff(%rip), %rcx
        mov     %fs:CALL_WRITER_CURSOR(%rcx), %rax
        mov     call_generation(%rip), %edx
        cmp     %fs:CALL_WRITER_LIMIT(%rcx), %rax
        jae     \label\()_slow
        cmp     %fs:CALL_WRITER_GENERATION(%rcx), %edx
        jne     \label\()_slow
        rdtsc
        mov     $CALL_EVENT_SIZE, %edi
        xadd    %rdi, %fs:CALL_WRITER_CURSOR(%rcx)
        shl     $32, %rdx
        or      %rdx, %rax
        mov     %edi, %edx
        and     $(1 << CALL_RING_BITS) - 1, %edi
        and     $CALL_LAP_MASK, %edx
        add     %fs:CALL_WRITER_EVENTS(%rcx), %rdi
        or      %rdx, %rsi
        mov     %rax, (%rdi)
        mov     %rsi, 8(%rdi)
        cmp     %fs:CALL_WRITER_NEWEST_HOLE(%rcx), %rdi
        je      \label\()_late
\label\()_done:
.endm

.macro  record_slowly label
\label\()_slow:
        lea     call_writer_make_room(%rip), %rax
        call    call_keeping_the_rest
        test    %al, %al
        jnz     \label\()_again
        jmp     \label\()_done
\label\()_late: /* see holes.h */
        lea     call_writer_leave_hole(%rip), %rax
        call    call_keeping_the_rest
        and     $~CALL_LAP_MASK, %rsi
        jmp     \label\()_again
.endm

        .section .text.call_entry, "ax", @progbits

/* Calls rax with rsi as its argument. Changes only rax, rcx, rdx and rdi. */
function call_keeping_the_rest
        push    %rbp
        .cfi_adjust_cfa_offset 8
        .cfi_offset %rbp, -16
        mov     %rsp, %rbp
        .cfi_def_cfa_register %rbp
        .irp    name, rsi, r8, r9, r10, r11
        push    %\name
        .endr
        sub     $16 * 16, %rsp
        and     $-16, %rsp
        .irp    number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
        movaps  %xmm\number, 16 * \number(%rsp)
        .endr
        mov     %rsi, %rdi
        call    *%rax
        .irp    number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
        movaps  16 * \number(%rsp), %xmm\number
        .endr
        lea     -5 * 8(%rbp), %rsp
        .irp    name, r11, r10, r9, r8, rsi, rbp
        pop     %\name
        .endr
        .cfi_def_cfa %rsp, 8
        .cfi_restore %rbp
        ret
end call_keeping_the_rest

#define WAY_ON SCRATCH(%rsp)
#define RETURN_ADDRESS SCRATCH + 8(%rsp)

.macro  word_of_entry kind
        mov     WAY_ON, %rax
        lea     SCRATCH + 16(%rsp), %rsi
        mov     -4(%rax), %eax
        shl     $CALL_SP_SHIFT, %rsi
        lea     \kind << CALL_KIND_SHIFT(%rsi, %rax), %rsi
.endm

/* Entered by a jump from a function's stub, which has pushed the way on. */
function call_entry
        .cfi_def_cfa_offset 16
        _CET_ENDBR
        push_scratch
        mov     RETURN_ADDRESS, %rsi
        lea     return_index(%rip), %rcx
        lea     return_pool(%rip), %rdx
        mov     %esi, %eax
        and     $RETURN_INDEX_MASK << 2, %eax
        add     %rax, %rcx
1:      mov     (%rcx), %eax
        cmp     RETURN_POOL_SIZE(%rdx, %rax), %rsi
        jne     3f
        add     %rdx, %rax
2:      mov     %rax, RETURN_ADDRESS
        word_of_entry CALL_ENTER
        record  .Lenter
        .cfi_remember_state
        pop_scratch
        add     $16, %rsp
        .cfi_def_cfa_offset 0
        jmp     *-8(%rsp)
        .cfi_restore_state

        record_slowly .Lenter

3:      add     $4, %rcx
        test    %eax, %eax
        jnz     1b
        mov     %rsi, %rax
        sub     %rdx, %rax
        cmp     $RETURN_POOL_SIZE, %rax
        jb      4f
        lea     return_stub_for(%rip), %rax
        call    call_keeping_the_rest
        test    %rax, %rax
        jnz     2b
        word_of_entry CALL_ENTER
        record  .Luntimed
        word_of_entry CALL_EXIT_UNTIMED
        jmp     5f
4:      word_of_entry CALL_TAIL
5:      record  .Ltail
        .cfi_remember_state
        pop_scratch
        add     $8, %rsp
        .cfi_def_cfa_offset 8
        jmp     *-8(%rsp)
        .cfi_restore_state

        record_slowly .Luntimed
        record_slowly .Ltail
end call_entry

/* The child will write with this thread's storage, so the next events must ask who they are. r11 is free here. */
function call_entry_of_vfork
        .cfi_def_cfa_offset 16
        _CET_ENDBR
        mov     call_writer@gottpoff(%rip), %r11
        movl    $EVENTS_AROUND_VFORK, %fs:CALL_WRITER_WARY_EVENTS(%r11)
        movq    $0, %fs:CALL_WRITER_LIMIT(%r11)
        jmp     call_entry
end call_entry_of_vfork

.macro  note_context note, place
        mov     \place(%rsp), %rdi
        and     $-8, %rdi
        shl     $CALL_SP_SHIFT, %rdi
        or      $CALL_NOTE << CALL_KIND_SHIFT | \note, %rdi
        call    call_record
.endm

/* Coroutines that take turns on one stack differ only in their contexts. */
function call_entry_of_swapcontext
        .cfi_def_cfa_offset 16
        _CET_ENDBR
        push_scratch
        note_context NOTE_CONTEXT_LEFT, 0
        note_context NOTE_CONTEXT_ENTERED, 8
        pop_scratch
        jmp     call_entry
end call_entry_of_swapcontext

/* Entered by a jump from a return stub, which has pushed the real return address. */
function call_exit
        push_scratch
        lea     SCRATCH + 8(%rsp), %rsi
        shl     $CALL_SP_SHIFT, %rsi
        or      $CALL_EXIT << CALL_KIND_SHIFT, %rsi
        record  .Lexit
        .cfi_remember_state
        pop_scratch
        ret
        .cfi_restore_state
        record_slowly .Lexit
end call_exit

/* void call_record(uint64_t word) */
function call_record
        mov     %rdi, %rsi
        record  .Lplain
        ret
        record_slowly .Lplain
end call_record

/* Entered as call_entry is, for one of -finstrument-functions' hooks. The stub's number is the kind of event. */
function call_said
        .cfi_def_cfa_offset 16
        _CET_ENDBR
        pop     %rdx
        .cfi_def_cfa_offset 8
        mov     -4(%rdx), %ecx
        lea     8(%rsp), %r8
        jmp     calls_note_said
end call_said

/* The stubs are written at run time. They lie in the agent's image so that every unwinder finds these rules, which
 * lead from a stub to the address in its cell. A stub takes no stack, but libgcc tells frames apart by their CFA, so
 * that is given four more than the caller's stack pointer. */
        .section .bss.return_pool, "aw", @nobits
        .globl  return_pool, return_index
        .hidden return_pool, return_index
        .p2align 12
return_pool:
        .cfi_startproc simple
        .cfi_escape DW_CFA_def_cfa_expression, 11, DW_OP_breg(SP), 4, DW_OP_breg(PC), 0, DW_OP_lit(15), DW_OP_and
        .cfi_escape DW_OP_lit(10), DW_OP_ge, DW_OP_lit(3), DW_OP_shl, DW_OP_plus
        .cfi_escape DW_CFA_val_expression, SP, 2, DW_OP_lit(4), DW_OP_minus
        .cfi_escape DW_CFA_expression, PC, 11, DW_OP_breg(PC), 0, DW_OP_const1s, -RETURN_STUB_SIZE, DW_OP_and
        .cfi_escape DW_OP_const4u, 0, 0, 0, RETURN_POOL_SIZE >> 24, DW_OP_plus
        .zero   RETURN_POOL_SIZE
        .cfi_endproc
        .zero   RETURN_POOL_SIZE
/* By return address: the offset of its stub in the pool, or 0. A search goes on to the next 0. */
return_index:
        .zero   4 * (RETURN_INDEX_MASK + 1) + 4096
