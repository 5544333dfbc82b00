#include "outside/analysis/threads/result.h"

void process_release(struct process *process)
{
    VECTOR_FOR_EACH (site, &process->sites)
        free((*site)->threads.items);
    free(process->sites.items);
}

void thread_result_free(struct thread_result *result)
{
    VECTOR_FOR_EACH (process, &result->processes)
        process_release(*process);
    free(result->processes.items);
    proc_list_free(&result->alive);
    module_set_free(&result->modules);
    arena_free(&result->arena);
}

bool thread_result_is_complete(const struct thread_result *result)
{
    VECTOR_FOR_EACH (process, &result->processes)
        if ((*process)->unobserved_because || (*process)->dropped)
            return false;
    return result->lost == 0;
}
