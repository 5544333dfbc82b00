/* A kernel with damaged page tables, kallsyms, ORC, BTF, tasks and modules, from finding it to naming every stack. */
#include "fuzz.h"
#include "made_kernel.h"

#include "outside/analysis/stacks/result.h"

static bool is_as_made(const struct stack_result *result)
{
    const struct stack_group *task = result->threads.count == 3 ? result->threads.items[2].group : NULL;
    return task && task->frame_count == 3 && !task->stopped_because && !result->warnings.count &&
           !strcmp(task->frames[1]->location->function, "tick");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct target_options options = {.lists_tasks = true, .sysroot = "/nonexistent", .interrupt_fd = -1};
    struct target *target = NULL;
    struct stack_result result = {0};
    unsetenv("DEBUGINFOD_URLS");
    if (kernel_open(&options, made_machine(size % 2, data, size), &target, NULL) == GRAPNEL_OK)
        stack_result_take(target, target->threads.items, target->threads.count, &result, NULL);
    if (size < 3 && !is_as_made(&result))
        abort();
    stack_result_free(&result);
    target_close(target);
    return 0;
}
