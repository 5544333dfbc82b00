/* Tells which function a clone that gcc made stands for. */
#pragma once

#include "outside/analysis/trace/module_functions.h"
#include "outside/support/table.h"

/* Starts zeroed. Give it the symbols of one list, in their order. */
struct clones {
    struct table by_name;
    struct arena arena;
};

/* The place for the function's number, which its clones share: 0 until the caller sets it. NULL when out of memory. */
uint32_t *clones_number_of(struct clones *clones, const struct function_symbol *symbol);
void clones_free(struct clones *clones);
