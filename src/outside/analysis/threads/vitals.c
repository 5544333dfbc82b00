#include "outside/analysis/threads/vitals.h"

#include "core/base/error.h"
#include "core/base/macros.h"
#include "outside/analysis/threads/found.h"

struct survey {
    struct task_stats_list tasks;
    struct table stacks;   /* struct thread_stack, by the tid in /proc */
    struct table recorded; /* by tid */
    struct table found_sites;
};

static void survey_free(struct survey *survey)
{
    task_stats_free(&survey->tasks);
    table_free(&survey->stacks, NULL);
    table_free(&survey->recorded, NULL);
    table_free(&survey->found_sites, NULL);
}

/* Without the right to read them, the threads are still listed. */
static enum grapnel_status take_stacks(struct process *process, struct stop_hook stop_hook, struct survey *survey,
                                       struct arena *arena, struct grapnel_error *error)
{
    struct target_options options = {
        .pid = process->live.proc_pid, .skips_libc_lines = true, .interrupt_fd = -1, .stop_hook = stop_hook};
    struct grapnel_error problem;
    enum grapnel_status status = target_open(&options, &process->target, &problem);
    struct target *target = process->target;
    if (status == GRAPNEL_OK)
        status = stack_result_take(target, target->threads.items, target->threads.count, &process->stacks, &problem);
    if (status != GRAPNEL_OK) {
        process->no_stacks_because = arena_string(arena, problem.message, sizeof problem.message);
        return process->no_stacks_because ? GRAPNEL_OK : FAIL_NO_MEMORY(error);
    }
    target_let_go(target);
    VECTOR_FOR_EACH (stack, &process->stacks.threads)
        if (!table_add(&survey->stacks, (uint64_t)stack->thread->tid, stack))
            return FAIL_NO_MEMORY(error);
    return GRAPNEL_OK;
}

static bool describe_recorded(struct site *site, struct survey *survey, bool with_stacks)
{
    VECTOR_FOR_EACH (thread, &site->threads) {
        const struct task_stats *task = task_stats_find(&survey->tasks, thread->tid);
        if (!task || table_find(&survey->recorded, (uint64_t)thread->tid))
            continue;
        if (!table_add(&survey->recorded, (uint64_t)thread->tid, site))
            return false;
        thread->cpu_ms = task->cpu_ms;
        thread->now = with_stacks ? table_find(&survey->stacks, (uint64_t)task->proc_tid) : NULL;
    }
    return true;
}

/* Not being in the recording is not enough: a thread that is starting or ending is not there either. */
static bool was_missed(const struct process *process, const struct vitals_options *options,
                       const struct task_stats *task)
{
    return process->is_only_listed || (options->earlier && task_stats_find(options->earlier, task->tid)) ||
           task->is_kernel_worker || task_is_bare(&process->live, task);
}

enum grapnel_status vitals_add(struct process *process, const struct vitals_options *options, struct arena *arena,
                               struct grapnel_error *error)
{
    CLEANUP(survey_free) struct survey survey = {0};
    if (!task_stats_read(&process->live, &survey.tasks))
        return FAIL_NO_MEMORY(error);
    if (survey.tasks.tasks.count && (options->takes_stacks || options->earlier || process->is_only_listed))
        TRY(take_stacks(process, options->stop_hook, &survey, arena, error));
    VECTOR_FOR_EACH (site, &process->sites)
        if (!describe_recorded(*site, &survey, options->takes_stacks))
            return FAIL_NO_MEMORY(error);
    VECTOR_FOR_EACH (task, &survey.tasks.tasks) {
        if (table_find(&survey.recorded, (uint64_t)task->tid) || !was_missed(process, options, task) ||
            (options->name && !thread_name_matches(options->name, task->name)))
            continue;
        const struct thread_stack *now = table_find(&survey.stacks, (uint64_t)task->proc_tid);
        if (!found_thread_add(process, &survey.found_sites, task, now, arena))
            return FAIL_NO_MEMORY(error);
    }
    return GRAPNEL_OK;
}

void vitals_add_outlook(struct process *process)
{
    double threads_per_second = 0;
    double tasks_per_second = 0;
    double bytes_per_second = 0;
    VECTOR_FOR_EACH (entry, &process->sites) {
        const struct site *site = *entry;
        if (site->trend.kind != TREND_LEAK || !site->threads.count)
            continue;
        double per_thread = site->trend.per_second / (double)site->threads.count;
        threads_per_second += site->trend.per_second;
        tasks_per_second += per_thread * (double)site->counts.running;
        bytes_per_second += per_thread * (double)site->stack_bytes;
    }
    if (threads_per_second > 0)
        process->outlook =
            limit_ahead(&process->live, (struct growth){threads_per_second, tasks_per_second, bytes_per_second});
}
