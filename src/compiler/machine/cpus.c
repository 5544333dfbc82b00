#include "compiler/machine/cpus.h"

#include "core/base/macros.h"
#include "core/base/text.h"

#include <string.h>

/* From keepers.S. */
extern const char keeper_x86_64[], keeper_aarch64[], keeper_riscv64[];

/* It steps over the red zone, which also holds what an epilogue has popped and the unwinder still reads. */
static const struct site_step x86_64_steps[] = {
    {"lea -128(%rsp), %rsp", 128, LINK_UNTOUCHED},
    {"push %rdi", 8, LINK_UNTOUCHED},
    {"lea <record>(%rip), %rdi", 0, LINK_UNTOUCHED},
    {"call <keeper>", 0, LINK_UNTOUCHED},
    {"pop %rdi", -8, LINK_UNTOUCHED},
    {"lea 128(%rsp), %rsp", -128, LINK_UNTOUCHED},
    {0},
};

/* The linker may put a veneer before the keeper, which uses x16 and x17. */
static const struct site_step aarch64_steps[] = {
    {"stp x30, x0, [sp, #-32]!", 32, LINK_SAVED},
    {"stp x16, x17, [sp, #16]", 0, LINK_UNTOUCHED},
    {"adrp x0, <record>", 0, LINK_UNTOUCHED},
    {"add x0, x0, :lo12:<record>", 0, LINK_UNTOUCHED},
    {"bl <keeper>", 0, LINK_UNTOUCHED},
    {"ldp x16, x17, [sp, #16]", 0, LINK_UNTOUCHED},
    {"ldp x30, x0, [sp], #32", -32, LINK_RESTORED},
    {0},
};

/* LLVM allows four bytes a line when it sizes branches, so the options make up for lla and call, which take eight.
 * GNU ld would take quadratic time to relax those. */
static const struct site_step riscv64_steps[] = {
    {"addi sp, sp, -16", 16, LINK_UNTOUCHED},
    {"sd ra, 0(sp)", 0, LINK_SAVED},
    {"sd a0, 8(sp)", 0, LINK_UNTOUCHED},
    {".option push\n.option norelax\nlla a0, <record>\ncall <keeper>\n.option pop", 0, LINK_UNTOUCHED},
    {"ld a0, 8(sp)", 0, LINK_UNTOUCHED},
    {"ld ra, 0(sp)", 0, LINK_RESTORED},
    {"addi sp, sp, 16", -16, LINK_UNTOUCHED},
    {0},
};

static const struct frame_arithmetic aarch64_arithmetic[] = {
    {"ADDXri", 1, 2, 1, 3},
    {"SUBXri", 1, 2, -1, 3},
    /* Loads and stores that write their address back: of a pair, and of one register. */
    {"[LS][DT]P[WS]p[ro]*", 3, 4, 4, 0},
    {"[LS][DT]P[XD]p[ro]*", 3, 4, 8, 0},
    {"[LS][DT]PQp[ro]*", 3, 4, 16, 0},
    {"[LS][DT]R*p[ro][es]*", 2, 3, 1, 0},
    {0},
};

static const struct frame_arithmetic riscv64_arithmetic[] = {
    {"ADDI", 1, 2, 1, 0}, {"ADDIW", 1, 2, 1, 0}, {"ADD", 1, 2, 1, 0}, {"SUB", 1, 2, -1, 0}, {"LUI", 0, 1, 4096, 0}, {0},
};

static const char *const none[] = {NULL};

static const struct machine_cpu cpus[] = {
    {
        .triple = "x86_64-",
        .stack_pointer = 7,
        .frame_pointer = 6,
        .steps = x86_64_steps,
        .arithmetic = (const struct frame_arithmetic[]){{0}},
        .exclusive_loads = none,
        .exclusive_stores = none,
        .keeper = keeper_x86_64,
        .features = {"+avx"},
    },
    {
        .triple = "aarch64-",
        .stack_pointer = 31,
        .frame_pointer = 29,
        .has_link_register = true,
        .link_register = 30,
        .steps = aarch64_steps,
        .arithmetic = aarch64_arithmetic,
        .exclusive_loads = (const char *const[]){"LDX", "LDAX", NULL},
        .exclusive_stores = (const char *const[]){"STX", "STLX", NULL},
        .keeper = keeper_aarch64,
        .features = {"+fp-armv8", "+sve"},
    },
    {
        .triple = "riscv64-",
        .stack_pointer = 2,
        .frame_pointer = 8,
        .has_link_register = true,
        .link_register = 1,
        .steps = riscv64_steps,
        .arithmetic = riscv64_arithmetic,
        .prologue_call = "PseudoCALLReg",
        .exclusive_loads = none, /* a loop of lr and sc is still one instruction here */
        .exclusive_stores = none,
        .keeper = keeper_riscv64,
        .features = {"+f", "+d", "+zve32x", "+v"},
    },
};

const struct machine_cpu *machine_cpu_find(const char *triple)
{
    bool has_our_abi = (strstr(triple, "-linux") || strstr(triple, "-elf") || strstr(triple, "-none")) &&
                       !strstr(triple, "x32") && !strstr(triple, "ilp32");
    for (size_t i = 0; i < LENGTH_OF(cpus) && has_our_abi; i++)
        if (text_after(triple, cpus[i].triple))
            return &cpus[i];
    return NULL;
}
