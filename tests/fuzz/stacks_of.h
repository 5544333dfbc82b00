/* What the fuzzers of cores and of stubs do with a target: all that `grapnel bt` does. */
#pragma once

#include "outside/report/stack_formats.h"

#include <stdlib.h>

static inline struct target_options fuzz_options(void)
{
    unsetenv("DEBUGINFOD_URLS"); /* build ids come from the input */
    return (struct target_options){.lookup_flags = GRAPNEL_SYMBOLS_ONLY, .interrupt_fd = -1};
}

static inline void print_stacks_of(struct target *target)
{
    static FILE *nowhere;
    nowhere = nowhere ? nowhere : fopen("/dev/null", "we");
    struct stack_result result;
    if (stack_result_take(target, target->threads.items, target->threads.count, &result, NULL) == GRAPNEL_OK) {
        stacks_write_text(nowhere, &result);
        stacks_write_json(nowhere, &result);
        stacks_write_folded(nowhere, &result);
    }
    stack_result_free(&result);
}
