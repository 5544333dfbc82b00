#define TRAP_BYTE 0xcc
#include "hook_targets.inc"

        .data
seven:  .long   7
        .text

function long_first
        mov     $7, %eax
        add     %edi, %eax
        ret
end long_first

function landing_pad_first
        endbr64
        mov     $7, %eax
        ret
end landing_pad_first

function data_first
        imul    $1, seven(%rip), %eax
        ret
end data_first

function branch_first
        test    %edi, %edi
        jz      1f
        mov     $-1, %eax
        ret
1:      mov     $7, %eax
        ret
end branch_first

function jump_first
        {disp32} jmp long_first
end jump_first

/* Gives 7 only if the callee's return address is in this function. */
function call_first
        call    2f
1:      lea     1b(%rip), %rdx
        sub     %edx, %eax
        add     $7, %eax
        ret
2:      mov     (%rsp), %rax
        ret
end call_first

/* Its second instruction is a loop's head, and there is padding for a hop. */
function loop_second
        xor     %eax, %eax
1:      inc     %eax
        cmp     $7, %eax
        jne     1b
        ret
end loop_second

/* The same with no padding in reach, so only a jump that overlaps the loop will do. */
        .p2align 6, 0xcc
        .fill   64, 1, 0xc3
function no_padding
        xor     %eax, %eax
1:      add     $7, %eax
        test    %eax, %eax
        jz      1b
        .fill   200, 1, 0x90
        ret
end no_padding

/* As loop_second, but only a switch's table leads there. */
function case_second
        xor     %eax, %eax
1:      inc     %eax
        xor     %ecx, %ecx
        cmp     $7, %eax
        sete    %cl
        lea     3f(%rip), %rdx
        movslq  (%rdx, %rcx, 4), %rcx
        add     %rdx, %rcx
        jmp     *%rcx
2:      ret
end case_second
        .pushsection .rodata
        .p2align 2
3:      .long   1b - 3b, 2b - 3b
        .popsection

/* And here only a pointer in data. */
function label_second
        xor     %eax, %eax
1:      inc     %eax
        cmp     $7, %eax
        je      2f
        jmp     *3f(%rip)
2:      ret
end label_second
        .pushsection .data
        .p2align 3
3:      .quad   1b
        .popsection

function short_instructions
        push    %rbx
        .cfi_adjust_cfa_offset 8
        push    %rbp
        .cfi_adjust_cfa_offset 8
        pop     %rbp
        .cfi_adjust_cfa_offset -8
        pop     %rbx
        .cfi_adjust_cfa_offset -8
        mov     $7, %eax
        ret
end short_instructions

function two_byte_instructions
        mov     %edi, %eax
        mov     %eax, %edx
        mov     %edx, %eax
        add     $7, %eax
        ret
end two_byte_instructions

function unpatchable
        ret
end unpatchable

function loop_first
1:      sub     $0x1000, %edi
        jns     1b
        ret
end loop_first

list awkward_targets, case_second, label_second, long_first, landing_pad_first, data_first, branch_first, jump_first, \
        call_first, loop_second, no_padding, short_instructions
list busy_targets, long_first, two_byte_instructions, no_padding, loop_second
text why_unpatchable, "too short"
text first_libc_version, "GLIBC_2.2.5"
