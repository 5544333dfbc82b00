/* Follows a value through the registers of compiled code, along every branch. */
#pragma once

#include "core/arch/aarch64/operands.h"
#include "core/arch/places.h"

struct a64_flow {
    struct cursor code;
    /* Sees each instruction but a copy, with the registers that hold the value before it. Gives those to go on with. */
    uint32_t (*visit)(struct a64_flow *flow, const struct a64_instruction *instruction, uint32_t holders);
    /* How many bytes around a switch may be its cases. Any code there that nothing falls into is taken for one. */
    size_t case_reach;

    uint32_t lost; /* the holders on paths that leave the code, or that there was no room for */
    uint32_t holders_in_cases;
    struct places places;
};

/* Needs the first three fields. The list is too large to clear each time. */
void a64_follow(struct a64_flow *flow, uint64_t start, uint32_t holders);
