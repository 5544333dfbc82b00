/* Finds the extent of a function that is to be patched. */
#pragma once

#include "core/arch/patch.h"

struct hook_target {
    uintptr_t address;
    size_t size;      /* 0 if no symbol says */
    bool is_compiled; /* so no other function branches into it */
};

/* Its code and its neighbours', and the rights of their pages. NULL on success; otherwise why not. */
const char *function_code_describe(struct hook_target target, struct patch_function *function, int *protection);
