#include "outside/target/task_stats.h"

#include "core/base/system.h"
#include "core/base/text.h"
#include "outside/support/files.h"
#include "outside/support/shortage.h"
#include "outside/target/process/tasks.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Of STAT_FLAGS. */
enum {
    FLAG_EXITING = 0x4,
    FLAG_IO_WORKER = 0x10,
};

static int inner_tid(const struct proc_process *process, int proc_tid)
{
    AUTO_FREE char *status = file_read("/proc/%d/task/%d/status", process->proc_pid, proc_tid);
    return proc_inner_pid(proc_field(status, "NSpid:")); /* NOLINT(clang-analyzer-unix.Malloc): AUTO_FREE */
}

static bool read_task(const struct proc_process *process, int proc_tid, struct task_stats *task)
{
    AUTO_FREE char *stat = file_read("/proc/%d/task/%d/stat", process->proc_pid, proc_tid);
    const char *name = stat ? strchr(stat, '(') : NULL;
    const char *name_end = name ? strrchr(name, ')') : NULL;
    if (!name_end || (proc_stat_number(stat, STAT_FLAGS) & FLAG_EXITING))
        return false;
    uint64_t ticks = proc_stat_number(stat, STAT_USER_TIME) + proc_stat_number(stat, STAT_SYSTEM_TIME);
    *task = (struct task_stats){
        .tid = process->inner_pid == process->proc_pid ? proc_tid : inner_tid(process, proc_tid),
        .proc_tid = proc_tid,
        .cpu_ms = ticks * 1000 / (uint64_t)sysconf(_SC_CLK_TCK),
        .is_kernel_worker = proc_stat_number(stat, STAT_FLAGS) & FLAG_IO_WORKER,
    };
    struct text text = TEXT_IN(task->name);
    text_add_bytes(&text, name + 1, (size_t)(name_end - name - 1));
    return task->tid != 0;
}

static int compare_tasks(const void *left, const void *right)
{
    return COMPARE(((const struct task_stats *)left)->tid, ((const struct task_stats *)right)->tid);
}

bool task_stats_read(const struct proc_process *process, struct task_stats_list *list)
{
    *list = (struct task_stats_list){0};
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", process->proc_pid);
    AUTO_CLOSE int folder = NOTED(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    CLEANUP(tid_list_free) struct tid_list tids = {0};
    if (folder >= 0 && !tasks_list(folder, &tids))
        return false;
    struct task_stats task;
    VECTOR_FOR_EACH (tid, &tids.tids)
        if (*tid != process->proc_pid && read_task(process, *tid, &task) && !VECTOR_ADD(&list->tasks, task))
            return false;
    VECTOR_SORT(&list->tasks, compare_tasks);
    return true;
}

const struct task_stats *task_stats_find(const struct task_stats_list *list, int tid)
{
    return !list->tasks.count ? NULL
                              : bsearch(&(struct task_stats){.tid = tid}, list->tasks.items, list->tasks.count,
                                        sizeof *list->tasks.items, compare_tasks);
}

void task_stats_free(struct task_stats_list *list)
{
    free(list->tasks.items);
    *list = (struct task_stats_list){0};
}

/* A thread of libc's registers a list of robust mutexes before all else, and loses it only as it exits. */
bool task_is_bare(const struct proc_process *process, const struct task_stats *task)
{
    void *list = NULL;
    size_t size = 0;
    if (process->pid != process->proc_pid || SYSCALL(get_robust_list, task->proc_tid, &list, &size) != 0 || list)
        return false;
    AUTO_FREE char *status = file_read("/proc/%d/task/%d/status", process->proc_pid, task->proc_tid);
    bool has_run = task->cpu_ms || proc_number(proc_field(status, "voluntary_ctxt_switches:"), 0);
    struct task_stats again;
    return has_run && SYSCALL(get_robust_list, task->proc_tid, &list, &size) == 0 && !list &&
           read_task(process, task->proc_tid, &again);
}
