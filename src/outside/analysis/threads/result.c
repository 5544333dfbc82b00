#include "outside/analysis/threads/result.h"

#include <fnmatch.h>
#include <string.h>

uint64_t site_cpu_ms(const struct site *site)
{
    uint64_t sum = 0;
    VECTOR_FOR_EACH (thread, &site->threads)
        sum += thread->cpu_ms;
    return sum;
}

/* The part must end in a plain character: one that ends in a wildcard would match any name. */
static bool matches_start_of_glob(const char *glob, const char *name)
{
    char part[256];
    for (size_t length = 1; length < sizeof part && glob[length]; length++) {
        part[length - 1] = glob[length - 1];
        part[length] = '\0';
        if (!strchr("*?]", part[length - 1]) && fnmatch(part, name, 0) == 0)
            return true;
    }
    return false;
}

bool thread_name_matches(const struct pattern *pattern, const char *name)
{
    return pattern_matches(pattern, name) ||
           (!pattern->is_regex && strlen(name) == THREAD_NAME_SIZE - 1 && matches_start_of_glob(pattern->text, name));
}

void process_release(struct process *process)
{
    VECTOR_FOR_EACH (site, &process->sites)
        free((*site)->threads.items);
    free(process->sites.items);
    stack_result_free(&process->stacks);
    target_close(process->target);
}

void thread_result_free(struct thread_result *result)
{
    VECTOR_FOR_EACH (process, &result->processes)
        if (!(*process)->is_shared)
            process_release(*process);
    free(result->processes.items);
    proc_list_free(&result->alive);
    arena_free(&result->arena);
}

bool thread_result_has_all_running(const struct thread_result *result)
{
    VECTOR_FOR_EACH (entry, &result->processes) {
        const struct process *process = *entry;
        if ((process->unobserved_because && !process->is_suppressed && !process->is_only_listed) || process->dropped)
            return false;
    }
    return result->lost == 0;
}

bool thread_result_is_complete(const struct thread_result *result)
{
    return thread_result_has_all_running(result) && !result->processes.items[0]->is_only_listed;
}
