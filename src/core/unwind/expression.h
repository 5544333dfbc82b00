/* Evaluates the DWARF expressions that call-frame information may hold. Signal-safe. */
#pragma once

#include "core/arch/cpu.h"
#include "core/base/memory.h"

/* `cfa`, unless NULL, is pushed first. False if the expression is damaged or needs what is not known. */
bool expression_evaluate(struct cursor code, const struct registers *registers, struct memory *memory,
                         const uint64_t *cfa, uint64_t *result);
