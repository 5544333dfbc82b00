/* What the machine pass knows of each CPU. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* One instruction of the code at a site. <record> and <keeper> stand for those symbols. */
struct site_step {
    const char *text;
    int pushed; /* how far it lowers the stack pointer */
    enum {
        LINK_UNTOUCHED,
        LINK_SAVED, /* at the stack pointer */
        LINK_RESTORED
    } link;
};

/* An instruction of prologues and epilogues: operand 0 = operand `base` + operand `term` * `factor`. */
struct frame_arithmetic {
    const char *opcode;  /* a glob */
    unsigned base, term; /* a base of 0 is none */
    int factor;
    unsigned shift; /* the operand by which the term is shifted left; 0 is none */
};

/* Each list ends with a zeroed item. */
struct machine_cpu {
    const char *triple;
    unsigned stack_pointer, frame_pointer;
    bool has_link_register; /* if not, the compiler's own frame information holds at every instruction */
    unsigned link_register;
    const struct site_step *steps;
    const struct frame_arithmetic *arithmetic;
    const char *prologue_call; /* the opcode of a call that pushes the registers, as for -msave-restore; or NULL */
    /* Prefixes of opcodes. A call between such a pair makes the store fail, for ever. */
    const char *const *exclusive_loads, *const *exclusive_stores;
    /* The function that saves everything and calls the callee. Its text tests has_0, has_1... for these features. */
    const char *keeper;
    const char *features[5];
};

/* NULL if it is none of ours. */
const struct machine_cpu *machine_cpu_find(const char *triple);
