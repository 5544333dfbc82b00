#define TRAP_BYTE 0
#include "hook_targets.inc"

        .data
seven:  .long   7
        .text

function long_first
        add     w0, w0, 7
        ret
end long_first

function landing_pad_first
        hint    34 /* bti c */
        mov     w0, 7
        ret
end landing_pad_first

function signing_first
        paciasp
        stp     x29, x30, [sp, -16]!
        mov     w0, 7
        ldp     x29, x30, [sp], 16
        autiasp
        ret
end signing_first

function other_key_first
        pacibsp
        mov     w0, 7
        autibsp
        ret
end other_key_first

function page_first
        adrp    x16, seven
        ldr     w0, [x16, :lo12:seven]
        ret
end page_first

function address_first
        adr     x1, 1f
        ldr     w0, [x1]
        ret
1:      .long   7
end address_first

.macro  literal_first name, load, register, result, constant:vararg
function \name
        \load   \register, 1f
        \result
        ret
        .p2align 4
1:      \constant
end \name
.endm
literal_first word_first, ldr, w1, "lsr w0, w1, 29", .long 7 << 29, -1
literal_first wide_first, ldr, x1, "lsr x0, x1, 32", .long -1, 7
literal_first signed_first, ldrsw, x1, "lsr x0, x1, 61", .long 1 << 31, 0
literal_first float_first, ldr, s1, "fcvtzs w0, s1", .float 7, 1
literal_first double_first, ldr, d1, "fcvtzs w0, d1", .double 7
literal_first vector_first, ldr, q1, "mov w0, v1.s[3]", .long 1, 2, 3, 7
literal_first prefetch_first, prfm, pldl1keep, "add w0, w0, 7", .long 1

function branch_first
        cbz     w0, 1f
        mov     w0, -1
        ret
1:      mov     w0, 7
        ret
end branch_first

function untaken_branch_first
        tbnz    w0, 3, 1f
        mov     w0, 7
1:      ret
end untaken_branch_first

function jump_first
        b       long_first
end jump_first

function loop_second
        mov     w0, 0
1:      add     w0, w0, 1
        cmp     w0, 7
        b.ne    1b
        ret
end loop_second

function unpatchable
        brk     1
end unpatchable

function loop_first
1:      subs    w0, w0, 0x1000
        b.pl    1b
        ret
end loop_first

list awkward_targets, long_first, landing_pad_first, signing_first, other_key_first, page_first, address_first, \
        word_first, wide_first, signed_first, float_first, double_first, vector_first, prefetch_first, branch_first, \
        untaken_branch_first, jump_first, loop_second
list busy_targets, long_first, signing_first, loop_second
text why_unpatchable, "cannot be moved"
text first_libc_version, "GLIBC_2.17"
