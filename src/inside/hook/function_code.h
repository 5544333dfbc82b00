/* Finds the extent of a function that is to be patched. */
#pragma once

#include "core/arch/patch.h"

/* Further flags of a hook, for grapnel's own: what they know of the function saves time, or allows more. */
#define HOOK_OF_COMPILED_CODE 0x80000000U /* no other function branches into it */
#define HOOK_OF_PLAIN_CALLS 0x40000000U   /* its callers keep to the ABI */
#define HOOK_OF_IDLE_CODE 0x20000000U     /* no thread can be in it */
#define HOOK_OF_DIRECT_CALLS 0x10000000U  /* its own module calls it directly */
#define HOOK_KNOWLEDGE (HOOK_OF_DIRECT_CALLS | HOOK_OF_COMPILED_CODE | HOOK_OF_PLAIN_CALLS | HOOK_OF_IDLE_CODE)

struct hook_target {
    uintptr_t address;
    size_t size; /* 0 if no symbol says */
    unsigned knowledge;
};

/* Its code and its neighbours', and the rights of their pages. NULL on success; otherwise why not. */
const char *function_code_describe(struct hook_target target, struct patch_function *function, int *protection);
