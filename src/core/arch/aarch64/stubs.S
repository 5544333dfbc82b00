/* What C cannot say on AArch64. */
#include "core/arch/aarch64/assembly.inc"

/* Offsets in struct registers, which lies above a frame record. */
#define PC 16
#define VALUE(number) (PC + 16 + 8 * (number))
#define FRAME_SIZE VALUE(32)

        .text

/* long system_call(a, b, c, d, e, f, number) */
        .globl  system_call
        .hidden system_call
        .type   system_call, %function
        .p2align 4
system_call:
        .cfi_startproc
        BTI_C
        mov     x8, x6
        svc     0
        ret
        .cfi_endproc
        .size   system_call, . - system_call

/* long valgrind_request(const long request[6]). The rotations add up to nothing, and valgrind knows them. */
        .globl  valgrind_request
        .hidden valgrind_request
        .type   valgrind_request, %function
valgrind_request:
        .cfi_startproc
        BTI_C
        mov     x4, x0
        mov     x3, 0
        ror     x12, x12, 3
        ror     x12, x12, 13
        ror     x12, x12, 51
        ror     x12, x12, 61
        orr     x10, x10, x10
        mov     x0, x3
        ret
        .cfi_endproc
        .size   valgrind_request, . - valgrind_request

        .globl  grapnel_backtrace
        .type   grapnel_backtrace, %function
        .p2align 4
grapnel_backtrace:
        .cfi_startproc
        BTI_C
        mov     x3, 0
        b       .Lfrom_caller
        .cfi_endproc
        .size   grapnel_backtrace, . - grapnel_backtrace

/* With no context, passes the caller's registers to backtrace_from_call(addresses, capacity, registers, end, pc, sp). */
        .globl  grapnel_backtrace_from
        .type   grapnel_backtrace_from, %function
        .p2align 4
grapnel_backtrace_from:
        .cfi_startproc
        BTI_C
        cbz     x2, .Lfrom_caller
        b       backtrace_from_context
.Lfrom_caller:
        mov     x4, x30
        mov     x5, sp
        stp     x29, x30, [sp, -FRAME_SIZE]!
        .cfi_def_cfa_offset FRAME_SIZE
        .cfi_offset x29, -FRAME_SIZE
        .cfi_offset x30, -FRAME_SIZE + 8
        str     x30, [sp, PC]
        stp     x19, x20, [sp, VALUE(19)]
        stp     x21, x22, [sp, VALUE(21)]
        stp     x23, x24, [sp, VALUE(23)]
        stp     x25, x26, [sp, VALUE(25)]
        stp     x27, x28, [sp, VALUE(27)]
        str     x29, [sp, VALUE(29)]
        str     x5, [sp, VALUE(31)]
        mov     x29, sp
        add     x2, sp, PC
        bl      backtrace_from_call
        ldp     x29, x30, [sp], FRAME_SIZE
        .cfi_restore x29
        .cfi_restore x30
        .cfi_def_cfa_offset 0
        ret
        .cfi_endproc
        .size   grapnel_backtrace_from, . - grapnel_backtrace_from
