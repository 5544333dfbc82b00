/* The places in machine code where no call can stand. */
#pragma once

#include "compiler/bridge/machine.h"
#include "compiler/machine/cpus.h"

/* For each instruction, whether it follows an exclusive load, up to its store. To be freed. */
bool *obstacles_find_exclusive(const struct machine_cpu *cpu, const struct machine_function *function);

/* Why no call can go between two neighbours, or NULL. Either is NULL at an end of the block. */
const char *obstacle_between(const struct machine_instruction *previous, const struct machine_instruction *next);
