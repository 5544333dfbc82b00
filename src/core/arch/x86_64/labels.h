/* Where a function's indirect jumps may land: the cases of a switch, and the labels of a computed goto. */
#pragma once

#include "core/arch/patch.h"

enum {
    X86_LABEL_REACH = 32
};

/* A bit for each of the function's first bytes that may be such a place. `body` follows its landing pad. */
uint32_t x86_early_labels(const struct patch_function *function, struct cursor body);

/* Visits the cases of all switches in `function`. False if it has no table that can be read. */
bool x86_visit_cases(struct cursor function, struct patch_module *module,
                     void (*visit)(uint64_t address, void *context), void *context);
